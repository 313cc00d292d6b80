"""``python -m Testing.slicerhost.screenshots`` makes the tutorials' pictures, from the modules' own phantoms."""

from typing import Any

import numpy as np
import slicer
from PIL import Image
from scipy import ndimage

from Testing.slicerhost import CHECKOUT, faults, module_folders
from Testing.slicerhost.application import start
from Testing.slicerhost.user import User

IMAGES = CHECKOUT / "docs/images"


def shoot(user: User, name: str) -> None:
    user.app.window.panel.verticalScrollBar().setValue(0)
    user.screenshot(file := IMAGES / f"{name}.png")
    Image.open(file).convert("RGB").save(file, optimize=True)


def finish(user: User, module: Any, button: Any = None) -> None:
    user.run(module, button)
    assert not module.jobs.message.text, module.jobs.message.text


def radiograph_cad(user: User) -> None:
    from ildslicer import volumes

    module = user.open_module("ILDRadiographCAD")
    finish(user, module, module.inputs.ui.exampleButton)
    finish(user, module, module.inputs.ui.analyzeButton)
    probability = module.analysis.case.probability
    values = slicer.util.arrayFromVolume(probability)
    peak = np.unravel_index(ndimage.uniform_filter(values, 15).argmax(), values.shape)
    point = volumes.snapshot(probability).in_world().TransformIndexToPhysicalPoint([int(i) for i in peak[::-1]])
    user.view("ILDRadiograph").hover(volumes.flipped(point))
    shoot(user, "radiograph-map")
    user.click(module.results.ui.regionsBox)
    user.choose(module.options.ui.referenceSelector, slicer.util.getNode("Phantom disease"))
    finish(user, module)
    shoot(user, "radiograph-reference")


def progression(user: User) -> None:
    module = user.open_module("ILDProgression")
    finish(user, module, module.inputs.ui.exampleButton)
    finish(user, module, module.inputs.ui.compareButton)
    shoot(user, "progression-result")
    user.click_cell(module.verdicts.ui.verdictTable, 11)
    marker = np.array(module.verdicts.markers.node.GetNthControlPointPosition(1))
    user.view("ILDCoronal").drag(marker, np.subtract(marker, (0, 0, 10)), np.subtract(marker, (0, 0, 35)))
    finish(user, module)
    user.view("ILDCoronal").hover(np.subtract(marker, (150, 0, 0)))
    finish(user, module, module.viewing.ui.checkerButton)
    module.verdicts.ui.verdictSection.collapsed = True
    user.reach(module.measures.ui.measureTable)
    user.reach(module.options.ui.modelBox)
    shoot(user, "progression-alignment")


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    person = User(start(module_folders()))
    faults.watch()
    for tutorial in (radiograph_cad, progression):
        tutorial(person)
        slicer.mrmlScene.Clear(0)
