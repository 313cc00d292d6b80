"""Makes a reference standard for a chest radiograph from the same patient's CT."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

# A built extension has the shared packages beside this file. A checkout has them one folder up.
if (Path(__file__).resolve().parents[1] / "ildslicer").is_dir():
    sys.path.append(str(Path(__file__).resolve().parents[1]))

import ILDAnnotateLib.layout  # noqa: F401

from ildslicer.module import Module, ModuleWidget


class ILDAnnotate(Module):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("ILD Annotate")
        parent.helpText = _(
            "Choose a chest CT and the same patient's radiograph, and press <b>Start case</b>. Check the landmarks, "
            "outline the lesions on coronal slices, correct their union on the radiograph, and grade its subtlety. "
            "Every change is saved at once, and finished cases can be exported for training."
        )
        self.add_sample("ILDPhantomCTAndRadiograph", lambda widget: widget.images.load_example())


class ILDAnnotateWidget(ModuleWidget):
    def create_panels(self) -> list[Any]:
        from ILDAnnotateLib.grades_panel import GradesPanel
        from ILDAnnotateLib.images_panel import ImagesPanel
        from ILDAnnotateLib.landmarks_panel import LandmarksPanel
        from ILDAnnotateLib.outlines_panel import OutlinesPanel
        from ILDAnnotateLib.steps_panel import StepsPanel
        from ILDAnnotateLib.union_panel import UnionPanel
        from ILDAnnotateLib.workspace import Workspace

        self.workspace = Workspace(self)
        self.steps = StepsPanel(self, self.workspace)
        self.images = ImagesPanel(self, self.workspace)
        self.landmarks = LandmarksPanel(self, self.workspace)
        self.outlines = OutlinesPanel(self, self.workspace)
        self.union = UnionPanel(self, self.workspace)
        self.grades = GradesPanel(self, self.workspace)
        return [self.steps, self.images, self.landmarks, self.outlines, self.union, self.grades]

    def warm_up_job(self) -> Callable[..., None]:
        from ILDAnnotateLib.jobs import warm_up

        return warm_up


class ILDAnnotateTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear(0)

    def test_the_phantoms_lesions_reach_its_radiograph(self) -> None:
        from ildcad.reference.worklist import list_cases

        widget = slicer.util.getModuleWidget("ILDAnnotate")
        with tempfile.TemporaryDirectory() as folder:
            widget.workspace.settings.cases_folder = folder
            steps = (
                widget.images.load_example,
                widget.images.start_case,
                lambda: widget.outlines.add_mask(slicer.util.getNode(_("Phantom CT lesions"))),
                widget.grades.finish,
            )
            for step in steps:
                step()
                widget.wait()
            self.assertEqual(
                [entry.status for entry in list_cases(Path(folder))], ["finished"], widget.jobs.message.text
            )
            self.assertTrue(widget.workspace.session.pair.alignment.is_trusted)
            self.assertGreater(widget.workspace.session.standard.areas_cm2["ungraded"], 50)
            slicer.mrmlScene.Clear(0)
