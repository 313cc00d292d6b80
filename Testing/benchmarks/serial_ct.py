"""The speed of the CT commands, beside elastix registering as the 2010 paper did.

    python -m Testing.benchmarks.serial_ct

The large pairs are a simulated phantom with spreading fibrosis, resampled and given noise.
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
from ildcad.simulation.pairs import phantom_pair
from ildcad.workflows.register import register_files
from Testing.benchmarks.elastix import moved_points, run_elastix
from Testing.benchmarks.timing import DATA, ILDCAD, print_table, time_call, time_command

SMALL, USUAL, LARGE = SIZES = (256, 256, 180), (512, 512, 450), (1024, 1024, 450)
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


def write_pairs(folder: Path) -> dict[tuple[int, ...], list[Path]]:
    pair, random, pairs = phantom_pair("progression", 1.2), np.random.default_rng(0), {}
    for size in SIZES:
        grid = Grid.at(np.array([-191.6, -191.6, -214]), np.divide((384, 384, 344), size), np.array(size))
        pairs[size] = [folder / f"{name}-{size[0]}.mha" for name in NAMES]
        for image, path in zip((pair.baseline, pair.followup), pairs[size], strict=True):
            hu = sitk.GetArrayFromImage(grid.resample(image, outside=-1000))
            for section in hu:
                section += (15 * random.standard_normal(section.shape, np.float32)).astype(np.int16)
            sitk.WriteImage(grid.image(hu.clip(-1024)), path)
    return pairs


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
    pairs, rows = write_pairs(folder), []
    for name, count, out in (("lungs", 1, "mask.nrrd"), ("register", 2, "registered"), ("compare", 2, "compared")):
        lines = {size: [*ILDCAD, name, *pairs[size][:count], "--out", folder / out, "--overwrite"] for size in SIZES}
        cache = {"NUMBA_CACHE_DIR": str(folder / f"empty-cache-{name}")}
        first = time_command(lines[USUAL], 1, **cache)
        runs = {size: time_command(lines[size], 1 if size == LARGE else 3, **cache) for size in SIZES}
        rows.append([f"`ildcad {name}`", f"{first.seconds:.1f} s", *map(str, runs.values())])
    print_table(["Command", "First ever run, usual size", *(" x ".join(map(str, size)) for size in SIZES)], rows)
    assert json.loads((folder / "compared/result.json").read_text())["verdict"] == "progression"
    ours, peer = runs[USUAL].seconds, peer_seconds(pairs[USUAL], folder)
    print_table(
        ["`ildcad compare`, usual size (s)", "elastix, only registering (s)", "Share"], [[ours, peer, ours / peer]]
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Real pair", "Seconds", "Faster", "Median error (mm)", "Mean error (mm)", "Least Jacobian"]
        print_table(header, real_pair(Path(scratch)))
        whole_chests(Path(scratch))


if __name__ == "__main__":
    main()
