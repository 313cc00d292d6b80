"""Radiograph features and detection, beside the same features on stock SciPy.

    python -m Testing.benchmarks.radiograph

The image is a real 2000-pixel chest, enlarged and given 15 bits, or a phantom where the data folder is absent.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.io.radiographs import radiograph_from_image, read_radiograph
from ildcad.radiograph.chest import find_chest
from ildcad.radiograph.detection import detect
from ildcad.radiograph.framing import resized
from ildcad.radiograph.texture_features import PAPER_PIXEL_MM, TextureFeatures
from ildcad.simulation.radiograph import phantom_patient
from Testing.benchmarks.scipy_peer import peer_features
from Testing.benchmarks.timing import DATA, ILDCAD, print_table, time_call, time_command

USUAL, SMALL, TENFOLD = 3000, 1024, 9500


def write_chest(folder: Path, side: int) -> tuple[Path, Path]:
    """A chest of ``side`` squared pixels that is as wide as the paper's detector, and its lung mask."""
    real = DATA / "radiographs/full-resolution/images/hannover-c0f74558.jpg"
    source = read_radiograph(real) if real.exists() else radiograph_from_image(phantom_patient().radiograph)
    grey = resized(source.pixels / source.pixels.max(), (side, side))
    image = sitk.GetImageFromArray(
        (32000 * grey + np.random.default_rng(0).integers(128, size=grey.shape)).astype(np.uint16)
    )
    image.SetSpacing([PAPER_PIXEL_MM * USUAL / side] * 2)
    paths = folder / f"chest-{side}.nrrd", folder / f"lungs-{side}.nrrd"
    sitk.WriteImage(image, paths[0])
    sitk.WriteImage(find_chest(radiograph_from_image(image)).lungs, paths[1])
    return paths


def beside_the_peer(folder: Path) -> Iterator[list[object]]:
    image, lungs = write_chest(folder, USUAL)
    radiograph = read_radiograph(image)
    chest, features = find_chest(radiograph), TextureFeatures(standardise=False)
    peer = time_call(lambda: peer_features(radiograph.pixels, chest.labels), runs=1, warm_up=False)
    whole_peer = time_command(
        [sys.executable, "-m", "Testing.benchmarks.scipy_peer", image, lungs, folder / "peer.npz"], 1
    )
    for name, call in (("126 features", lambda: features.samples(chest)), ("`detect`", lambda: detect(radiograph))):
        seconds = time_call(call, runs=5)
        yield [f"{name}, warm process", seconds, peer, f"{peer / seconds:.1f}x", ""]
    commands = {"features": ["--lungs", lungs, "--out", folder / "features.npz"], "detect": ["--out", folder / "out"]}
    for name, options in commands.items():
        run = time_command([*ILDCAD, name, image, *options, "--overwrite"], runs=5)
        ratio = f"{whole_peer.seconds / run.seconds:.1f}x"
        yield [f"`ildcad {name}`, whole command", run.seconds, whole_peer.seconds, ratio, run.peak_gb]


def by_size(folder: Path) -> Iterator[list[object]]:
    images = [write_chest(folder, side)[0] for side in (SMALL, USUAL, TENFOLD)]
    commands = {"lungs": "mask.nrrd", "features": "features.npz", "detect": "out", "detect --preset paper": "out"}
    for number, (name, out) in enumerate(commands.items()):
        lines = [[*ILDCAD, *name.split(), image, "--out", folder / out, "--overwrite"] for image in images]
        first = time_command(lines[1], 1, NUMBA_CACHE_DIR=str(folder / f"empty-cache-{number}"))
        runs = [time_command(line, 1 if line is lines[-1] else 3) for line in lines]
        yield [f"`ildcad {name}`", f"{first.seconds:.1f} s", *runs]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            [f"{USUAL} x {USUAL} radiograph", "Seconds", "SciPy's features", "Faster", "Peak GB"],
            beside_the_peer(Path(scratch)),
        )
        print_table(
            ["Command", f"First ever run, {USUAL} px", *(f"{side} px" for side in (SMALL, USUAL, TENFOLD))],
            by_size(Path(scratch)),
        )


if __name__ == "__main__":
    main()
