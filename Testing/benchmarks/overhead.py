"""What a click in the Slicer modules costs, beside the same library call in a warm process.

    python -m Testing.benchmarks.overhead [--runs 3] [--small]

A click's input is new each time, so the worker has nothing to reuse. The library call starts from uncompressed files,
and ends with the images that the module shows. Both run on generated phantoms.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from Testing.benchmarks.presses import seconds, timed_press
from Testing.benchmarks.timing import print_table
from Testing.slicerhost import CHECKOUT, faults, module_folders
from Testing.slicerhost.application import start
from Testing.slicerhost.user import User

STARTUP = """
import sys, time
from Testing.slicerhost import module_folders
from Testing.slicerhost.application import start
app = start([], main_window=False)
before, began = set(sys.modules), time.perf_counter()
for folder in module_folders():
    app.moduleManager().load_folder(folder)
new = {name.partition(".")[0] for name in set(sys.modules) - before} - set(sys.stdlib_module_names)
print(f"The modules add {1000 * (time.perf_counter() - began):.0f} ms to Slicer's start, and import:", *sorted(new))
"""


def resized(image: sitk.Image, size: tuple[int, ...]) -> sitk.Image:
    spacing = [
        step * (old - 1) / (new - 1) for step, old, new in zip(image.GetSpacing(), image.GetSize(), size, strict=True)
    ]
    return sitk.Resample(
        image, size, outputOrigin=image.GetOrigin(), outputSpacing=spacing, useNearestNeighborExtrapolator=True
    )


def race(
    user: User, library: Callable[[], object], module: Any, button: Any, nodes: list[Any], runs: int
) -> list[float]:
    calls, clicks = [], []
    for _ in range(runs + 1):
        for node in nodes:
            node.GetImageData().Modified()
        user.settle()
        calls.append(seconds(library))
        clicks.append(timed_press(user, module, button))
    call, clicked = statistics.median(calls[1:]), statistics.median(click.seconds for click in clicks[1:])
    return [call, clicked, clicked / call]


def radiograph(user: User, folder: Path, side: int, runs: int) -> list[object]:
    import slicer

    from ildcad.io.radiographs import read_radiograph
    from ildcad.radiograph.detection import detect
    from ildcad.simulation.radiograph import phantom_patient

    sitk.WriteImage(resized(phantom_patient(voxel_mm=1.9).radiograph, (side, side)), file := folder / "chest.nrrd")
    module = user.open_module("ILDRadiographCAD")
    node = slicer.util.loadVolume(str(file))
    button = module.inputs.ui.analyzeButton
    figures = race(user, lambda: detect(read_radiograph(file)), module, button, [node], runs)

    def slide(value: float) -> None:
        module.results.ui.thresholdSlider.value = value
        user.app.processEvents()

    steps = [seconds(partial(slide, step / 50)) for step in range(20)]
    return [f"Analyze, {side} x {side}", *figures, f"threshold slider: {1000 * statistics.median(steps):.0f} ms"]


def serial_ct(user: User, folder: Path, size: tuple[int, ...], runs: int) -> list[object]:
    import slicer

    from ildcad.io.ct import read_ct
    from ildcad.simulation.pairs import phantom_pair
    from ildcad.threads import map_threads
    from ildcad.workflows.compare import compare_scans

    pair, files = phantom_pair("progression"), [folder / "baseline.nrrd", folder / "followup.nrrd"]
    for image, file in zip((pair.baseline, pair.followup), files, strict=True):
        sitk.WriteImage(resized(image, size), file)
    module = user.open_module("ILDProgression")
    settings = module.comparing.settings
    settings.baseline, settings.followup = nodes = [slicer.util.loadVolume(str(file)) for file in files]

    def library() -> object:
        baseline, followup = map_threads(read_ct, files)
        comparison = compare_scans(baseline, followup)
        return comparison.summary(), comparison.pair.registered(), comparison.change_map()

    figures = race(user, library, module, module.inputs.ui.compareButton, nodes, runs)
    moving = seconds(lambda: (module.verdicts.ui.moveButton.click(), module.wait()))
    return [f"Compare, {' x '.join(map(str, size))}", *figures, f"moving a section: {1000 * moving:.0f} ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3, help="timed runs, after one that warms both sides")
    parser.add_argument("--small", action="store_true", help="use smaller images than the papers'")
    parser.add_argument("--only", choices=("analyze", "compare"))
    arguments = parser.parse_args()
    subprocess.run([sys.executable, "-c", STARTUP], cwd=CHECKOUT, check=True)
    user, rows = User(start(module_folders())), []
    faults.watch()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.only != "compare":
            rows.append(radiograph(user, Path(scratch), 1500 if arguments.small else 3000, arguments.runs))
        if arguments.only != "analyze":
            size = (320, 320, 200) if arguments.small else (512, 512, 450)
            rows.append(serial_ct(user, Path(scratch), size, arguments.runs))
    print_table(["button", "library (s)", "click (s)", "ratio (target 1.2)", "afterwards"], rows)


if __name__ == "__main__":
    main()
