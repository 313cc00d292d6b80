"""``python -m Testing.slicerhost.annotate_screenshots`` makes the pictures of the ILD Annotate tutorial."""

import tempfile
from collections.abc import Sequence

import numpy as np

from Testing.slicerhost import faults, module_folders
from Testing.slicerhost.application import start
from Testing.slicerhost.screenshots import shoot
from Testing.slicerhost.user import User

CT, RADIOGRAPH = "ILDAnnotateCT", "ILDAnnotateRadiograph"


def draw(user: User, name: str, key: str, corners: Sequence[tuple[float, float]]) -> None:
    """Corners are RAS (right, superior), on whichever plane the view shows."""
    view = user.view(name)
    points = np.insert(np.array(corners, float), 1, view.node.GetSliceToRAS().GetElement(1, 3), axis=1).tolist()
    user.press(key)
    for point in points:
        view.click(point)
    view.right_click(points[-1])


def annotate(user: User, cases: str) -> None:
    module = user.open_module("ILDAnnotate")

    def press(*buttons: object) -> None:
        for button in buttons:
            user.run(module, button)

    steps = module.steps.ui
    user.answers.append(cases)
    press(module.images.ui.exampleButton, module.images.ui.startButton)
    draw(user, CT, "d", [(-30, -50), (-52, -52), (-72, -72), (-82, -100), (-78, -122), (-30, -122)])
    user.click_cell(module.landmarks.ui.landmarkTable, 2)
    shoot(user, "annotate-landmarks")

    press(steps.outlinesButton, module.outlines.ui.proposeButton)
    for _ in range(11):
        user.press("a")
        user.press("Space")
    shoot(user, "annotate-outlines")

    press(module.outlines.ui.acceptAllButton, steps.unionButton)
    draw(user, RADIOGRAPH, "d", [(-305, -228), (-355, -222), (-360, -285), (-312, -285)])
    shoot(user, "annotate-union")

    press(steps.gradesButton)
    user.press("3")
    press(module.grades.ui.restButton)
    user.press("1")
    draw(user, RADIOGRAPH, "d", [(-35, -235), (-100, -225), (-175, -245), (-175, -340), (-35, -340)])
    user.press("2")
    draw(user, RADIOGRAPH, "d", [(-255, -225), (-365, -215), (-368, -345), (-255, -345)])
    press(module.grades.ui.finishButton)
    shoot(user, "annotate-grades")


if __name__ == "__main__":
    person = User(start(module_folders()))
    faults.watch()
    with tempfile.TemporaryDirectory() as folder:
        annotate(person, folder)
