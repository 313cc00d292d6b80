"""Radiograph features and detection, beside the same features on stock SciPy.

    python -m Testing.benchmarks.radiograph

The image is a real 2000-pixel chest, enlarged and given 15 bits.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import SimpleITK as sitk

from ildcad.io.radiographs import radiograph_from_image, read_radiograph
from ildcad.radiograph.chest import find_chest
from ildcad.radiograph.detection import detect
from ildcad.radiograph.texture_features import PAPER_PIXEL_MM, TextureFeatures
from Testing.benchmarks.inputs import real_chest
from Testing.benchmarks.scipy_peer import peer_features
from Testing.benchmarks.timing import ILDCAD, print_table, time_call, time_command

USUAL = 3000


def write_chest(folder: Path, side: int) -> tuple[Path, Path]:
    """A chest of ``side`` squared pixels of the paper's size, and its lung mask."""
    image = sitk.GetImageFromArray(real_chest(side))
    image.SetSpacing([PAPER_PIXEL_MM] * 2)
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


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            [f"{USUAL} x {USUAL} radiograph", "Seconds", "SciPy's features", "Faster", "Peak GB"],
            beside_the_peer(Path(scratch)),
        )


if __name__ == "__main__":
    main()
