"""Every button of the three modules, in the test host.

    python -m Testing.benchmarks.buttons [MODULE...]

Each module is gone through once in a new worker on the small inputs, and then on each size. Buttons with one label
share a row, which shows the slowest. A button that is never pressed fails the run.
"""

import re
import shutil
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ildcad.threads import thread_count
from Testing.benchmarks.inputs import SIZES, SMALL, Inputs, input_folder
from Testing.benchmarks.presses import Press, timed_press
from Testing.benchmarks.timing import Run, print_table
from Testing.slicerhost import CHECKOUT, faults, module_folders
from Testing.slicerhost.application import start
from Testing.slicerhost.user import User

INSTANT_SECONDS = 0.15
CT_VIEW, RADIOGRAPH_VIEW = "ILDAnnotateCT", "ILDAnnotateRadiograph"


@dataclass
class Round:
    """One pass through a module."""

    user: User
    module: Any
    given: Inputs
    out: Path
    presses: dict[tuple[str, str], tuple[str, Press]]
    """By form and button: its label, and its slowest press."""

    def press(self, panel: Any, *names: str, answers: tuple[object, ...] = ()) -> None:
        self.user.answers += answers
        for name in names:
            button = getattr(panel.ui, f"{name}Button")
            key, label = (panel.widget.objectName, f"{name}Button"), re.sub(r" \(.*|\.\.\.", "", button.text)
            found = label, timed_press(self.user, self.module, button)
            self.presses[key] = max(found, self.presses.get(key, found), key=lambda each: each[1].seconds)

    def choose(self, selector: Any, path: Path) -> None:
        files = list(path.iterdir()) if path.is_dir() else [path]
        self.user.choose(selector, self.user.app.dicomDatabase().load_series(files, path.stem))

    def draw(self, view: str, corners: np.ndarray) -> None:
        """Corners are RAS (right, superior)."""
        shown = self.user.view(view)
        points = np.insert(corners * 1.0, 1, shown.node.GetSliceToRAS().GetElement(1, 3), axis=1).tolist()
        for point in points:
            shown.click(point)
        shown.right_click(points[-1])


def radiograph_cad(go: Round) -> None:
    module = go.module
    go.press(module.inputs, "example")
    go.choose(module.inputs.ui.radiographSelector, go.given.chest)
    go.press(module.inputs, "analyze")
    go.press(module.results, "export", answers=(go.out,))
    go.press(module.options, "correct", "correct", "card", "card")
    go.user.click(module.study.ui.secondReadBox)
    studies(go, go.given.radiographs)


def progression(go: Round) -> None:
    module = go.module
    go.press(module.inputs, "example")
    for selector, scan in zip(("baselineSelector", "followupSelector"), go.given.scans, strict=True):
        go.choose(getattr(module.inputs.ui, selector), scan)
    go.press(module.inputs, "swap", "swap", "compare")
    go.press(module.viewing, "checker", "flicker", "flicker")
    go.press(module.verdicts, "move", "reset")
    go.press(module.verdicts, "export", answers=(go.out,))
    go.press(module.options, "baselineCorrect", "followupCorrect", "card", "card")
    studies(go, go.given.sections)


def studies(go: Round, manifest: Path) -> None:
    """The cohort's features are computed for the first button that needs them, and cached for the rest."""
    cohort, study = go.module.cohort, go.module.study
    for panel in (cohort, study):
        go.user.enter_number(panel.ui.jobsBox, thread_count())
    go.press(cohort, "manifest", "ratings", answers=(manifest, ""))
    go.press(cohort, "train", "output", answers=(go.out / "site.npz",))
    go.press(cohort, "evaluate", "analyzeAll", answers=(go.out, go.out / "all"))
    go.press(study, "create", answers=(manifest, go.out))
    go.press(study, "folder", answers=(next(go.out.glob("* study")),))
    study.ui.readerEdit.text = "Reader"
    go.press(study, "start")
    reading = study.desk.reading
    while reading.item:
        for question in reading.unanswered:
            reading.answer(question, reading.study.design.choices[0])
        go.module.refresh()
        go.press(study.desk, "next")
    go.press(study.desk, "back", "next", *["secondRead"] * reading.study.has_second_read, "stop")


def annotate(go: Round) -> None:
    module, square = go.module, np.array([(0, 0), (40, 0), (40, 40), (0, 40)])
    on_ct, on_film = square + np.array([70, -60]), square + np.array([-140, -240])
    go.press(module.images, "example", "folder", answers=(go.out,))
    go.choose(module.images.ui.ctSelector, go.given.scans[0])
    go.choose(module.images.ui.radiographSelector, go.given.film)
    go.press(module.images, "start")
    go.user.click_cell(module.landmarks.ui.landmarkTable, 0)
    go.press(module.landmarks, "delete", "add", "propose", "shape")
    go.draw(CT_VIEW, on_ct)
    go.press(module.landmarks, "clear")
    go.press(module.steps, "outlines")
    go.press(module.outlines, "propose", "accept", "done", "next", "back", "rejectAll")
    go.press(module.steps, "undo")
    go.press(module.outlines, "acceptAll", "draw")
    go.draw(CT_VIEW, on_ct)
    go.press(module.outlines, "delete")
    import slicer

    go.user.choose(module.outlines.ui.maskSelector, slicer.util.loadLabelVolume(str(go.given.lesions)))
    go.user.run(module)
    go.press(module.outlines, "removeMask")
    go.press(module.steps, "undo", "redo", "landmarks", "union")
    for name in ("add", "remove"):
        go.press(module.union, name)
        go.draw(RADIOGRAPH_VIEW, on_film)
        go.press(module.union, "delete")
    go.press(module.steps, "grades")
    go.press(module.grades, "draw")
    go.draw(RADIOGRAPH_VIEW, on_film)
    go.press(module.grades, "delete", "rest", "finish")
    go.press(module.steps, "images")
    go.press(module.images, "manifest", answers=(go.out / "manifest.csv",))
    (go.out / "film/case.json").write_text("{")
    go.user.click_cell(module.images.ui.caseTable, 0)
    go.user.run(module)
    go.press(module.images, "repair")


ROUNDS = {"ILDRadiographCAD": radiograph_cad, "ILDProgression": progression, "ILDAnnotate": annotate}


def all_buttons() -> set[tuple[str, str]]:
    forms = [path.read_text() for folder in (*ROUNDS, "ildslicer") for path in (CHECKOUT / folder).rglob("*.ui")]
    return {
        (re.findall(r'<widget class="\w+" name="(\w+)"', form)[0], name)
        for form in forms
        for name in re.findall(r'<widget class="Q(?:Push|Tool)Button" name="(\w+)"', form)
    }


def time_module(root: Path, scratch: Path, name: str) -> set[tuple[str, str]]:
    """Needs a process of its own: the views hold on to their last volumes, which would count in the next module."""
    user = User(start(module_folders()))
    faults.watch()
    from ildslicer.runner import runner

    module, columns, labels = user.open_module(name), defaultdict(list), {}
    runner().stop()
    for size in (SMALL, *SIZES):
        scratch.mkdir()
        ROUNDS[name](go := Round(user, module, Inputs(root, size), scratch, {}))
        for key, (labels[key], press) in go.presses.items():
            columns[key].append(press)
        user.app.mrmlScene().Clear(0)
        user.settle()
        shutil.rmtree(scratch)
    runner().stop()
    slow = [key for key, presses in columns.items() if max(press.seconds for press in presses) > INSTANT_SECONDS]
    others = [presses for key, presses in columns.items() if key not in slow]
    grouped = defaultdict(list)
    for key in slow:
        grouped[labels[key]].append(columns[key])
    grouped[f"The slowest of {len(others)} others"] = others
    rows = [
        (label, [max(each, key=lambda press: press.seconds) for each in zip(*alike, strict=True)])
        for label, alike in grouped.items()
    ]
    print_table(
        [name, "New worker, small", *(size.name.capitalize() for size in SIZES), "Longest pause, usual"],
        ([label, *(Run(p.seconds, p.peak_gb) for p in row), f"{row[2].pause_seconds:.2f} s"] for label, row in rows),
    )
    return set(columns)


def main() -> None:
    with (
        input_folder() as root,
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as hosts,
    ):
        pressed = set().union(*hosts.map(partial(time_module, root, Path(scratch, "out")), sys.argv[1:] or ROUNDS))
    if not sys.argv[1:] and (missed := all_buttons() - pressed):
        sys.exit(f"Never pressed: {sorted(missed)}")


if __name__ == "__main__":
    main()
