"""The speed of the CT commands, beside elastix registering as the 2010 paper did.

    python -m Testing.benchmarks.serial_ct

The large pair is a simulated phantom with spreading fibrosis, resampled and given noise.
"""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.io.ct import read_ct
from ildcad.io.grid import Grid
from ildcad.workflows.register import register_files
from Testing.benchmarks.elastix import moved_points, run_elastix
from Testing.benchmarks.inputs import ct_grid, noisy_scan
from Testing.benchmarks.timing import DATA, ILDCAD, print_table, time_call, time_command

PAPERS_SIZE = (512, 512, 450)
NAMES = ("baseline", "followup")
REAL_PAIR = [DATA / f"registration/{name}.mha" for name in NAMES]


def least_jacobian(transform: sitk.Transform) -> float:
    """Inside the real baseline's lung. A value of 0 or less would be a fold."""
    lung = sitk.ReadImage(DATA / "registration/baseline_mask.mha")
    grid = Grid.of(lung)
    field = sitk.TransformToDisplacementField(
        transform, sitk.sitkVectorFloat64, grid.size, grid.origin, grid.spacing, grid.direction
    )
    determinant = sitk.GetArrayFromImage(sitk.DisplacementFieldJacobianDeterminant(field))
    return float(determinant[sitk.GetArrayViewFromImage(lung) > 0].min())


def real_pair(folder: Path) -> Iterator[list[object]]:
    points, targets = np.hsplit(np.loadtxt(DATA / "registration/landmarks.csv", delimiter=",", skiprows=1), 2)

    def errors(moved: Sequence[Sequence[float]] | np.ndarray) -> list[float]:
        distances = np.linalg.norm(moved - targets, axis=1)
        return [float(np.median(distances)), float(distances.mean())]

    peer = run_elastix(*REAL_PAIR, folder / "peer")
    yield ["elastix", peer, "", *errors(moved_points(points, folder / "peer")), ""]
    command = [*ILDCAD, "register", *REAL_PAIR, "--out", folder / "real", "--overwrite"]
    timings = {
        "`register_files`, warm process": partial(
            time_call, partial(register_files, *REAL_PAIR, folder / "real", overwrite=True), runs=5
        ),
        "`ildcad register`": lambda: time_command(command, 5).seconds,
        "`ildcad register --preset paper`": lambda: time_command([*command, "--preset", "paper"]).seconds,
    }
    for name, timing in timings.items():
        seconds, transform = timing(), sitk.ReadTransform(folder / "real/transform.h5")
        moved = [transform.TransformPoint(point) for point in points]
        yield [name, seconds, f"{peer / seconds:.1f}x", *errors(moved), least_jacobian(transform)]


def peer_seconds(scans: list[Path], folder: Path) -> float:
    """To register the halved scans, and to resample the follow-up at full size. Halving them is not counted."""
    images = [read_ct(path).image for path in scans]
    halved = [folder / f"{name}-halved.mha" for name in NAMES]
    for image, path in zip(images, halved, strict=True):
        sitk.WriteImage(sitk.BinShrink(image, (2, 2, 2)), path)
    registering = run_elastix(*halved, folder / "elastix")
    parameters = folder / "elastix/TransformParameters.1.txt"
    text = parameters.read_text()
    for key in ("Size", "Spacing", "Origin"):
        values = " ".join(map(str, getattr(images[0], f"Get{key}")()))
        text = re.sub(rf"\({key} .*\)", f"({key} {values})", text)
    parameters.write_text(text)
    resampling = time_command(["transformix", "-in", scans[1], "-tp", parameters, "-out", folder / "elastix"], 1)
    return registering + resampling.seconds


def whole_chests(folder: Path) -> None:
    scans = [folder / f"{name}.mha" for name in NAMES]
    for number, path in enumerate(scans):
        sitk.WriteImage(ct_grid(PAPERS_SIZE).image(noisy_scan(number, PAPERS_SIZE)), path)
    ours = time_command([*ILDCAD, "compare", *scans, "--out", folder / "compared", "--overwrite"])
    assert json.loads((folder / "compared/result.json").read_text())["verdict"] == "progression"
    peer = peer_seconds(scans, folder)
    header = [f"`ildcad compare`, {' x '.join(map(str, PAPERS_SIZE))}", "elastix, only registering", "Share"]
    print_table(header, [[ours, f"{peer:.0f} s", ours.seconds / peer]])


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Real pair", "Seconds", "Faster", "Median error (mm)", "Mean error (mm)", "Least Jacobian"]
        print_table(header, real_pair(Path(scratch)))
        whole_chests(Path(scratch))


if __name__ == "__main__":
    main()
