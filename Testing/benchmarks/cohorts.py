"""Cohorts: throughput, scaling over workers, and cross-validation beside stock SciPy.

    python -m Testing.benchmarks.cohorts [--parts throughput validation] [--small 50 --large 500 --cases 52]

The NIH images repeat to fill a cohort, and are enlarged to 0.143 mm pixels to stand in for full-size ones.
"""

import argparse
import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image

from ildcad.cohort.pools import THREAD_LIMITS
from ildcad.io.radiographs import read_radiograph
from ildcad.io.tables import write_table
from ildcad.radiograph.chest import find_chest
from ildcad.radiograph.texture_features import PAPER_PIXEL_MM
from ildcad.threads import thread_count
from Testing.benchmarks.inputs import NIH, nih_rows
from Testing.benchmarks.scipy_peer import peer_features
from Testing.benchmarks.timing import ILDCAD, Run, print_table, time_call, time_command

ONE_THREAD = dict.fromkeys(THREAD_LIMITS, "1")
OUTPUTS = itertools.count()


def ildcad(folder: Path, *arguments: object, **environment: str) -> Run:
    return time_command([*ILDCAD, *arguments, "--out", folder / f"out{next(OUTPUTS)}"], 1, **environment)


def repeated(folder: Path, count: int, distinct: int) -> Path:
    """Cohorts of any size hold the same images in the same proportions."""
    rows = itertools.islice(itertools.cycle(nih_rows()[:distinct]), count)
    cases = ([number, NIH / row["image"], row["pixel_spacing_mm"]] for number, row in enumerate(rows))
    write_table(["case", "image", "pixel_spacing_mm"], cases, folder / f"{count}.csv")
    return folder / f"{count}.csv"


def throughput(folder: Path, small: int, large: int) -> None:
    ildcad(folder, "detect", repeated(folder, 1, 1))
    few, many = (ildcad(folder, "detect", repeated(folder, count, small)) for count in (small, large))
    rows = [
        [small, few.seconds, small / few.seconds, few.peak_gb],
        [large, many.seconds, large / many.seconds, many.peak_gb],
    ]
    print_table(["`detect`, radiographs of 1024 px", "seconds", "images a second", "peak GB"], rows)
    print(
        f"The throughputs differ by {abs(few.seconds / small * large / many.seconds - 1):.0%} (target: within 10%).\n"
    )

    manifest = repeated(folder, small, small)
    one, two = (ildcad(folder, "detect", manifest, "--jobs", jobs, **ONE_THREAD).seconds for jobs in (1, 2))
    header = [f"{small} radiographs, one single-threaded worker (s)", "two (s)", "ratio (target 1.7)"]
    print_table(header, [[one, two, one / two]])


def enlarged(folder: Path, count: int) -> tuple[Path, list[Path]]:
    """The outlined images, and normal ones to make up the count."""
    outlined = [row for row in nih_rows() if row["lesion_mask"]][: count * 3 // 4]
    normal = [row for row in nih_rows() if row["label"] == "No Finding"][: count - len(outlined)]
    rows, images = [], []
    for number, row in enumerate(outlined + normal):
        picture, mask = (
            Image.open(NIH / row["image"]).convert("L").convert("F"),
            f"{number}.png" * bool(row["lesion_mask"]),
        )
        size = (round(picture.width * float(row["pixel_spacing_mm"]) / PAPER_PIXEL_MM),) * 2
        pixels = np.clip(128 * np.asarray(picture.resize(size, Image.Resampling.BICUBIC)), 0, None)
        image = sitk.GetImageFromArray(pixels.astype(np.uint16))
        image.SetSpacing((PAPER_PIXEL_MM,) * 2)
        images.append(folder / f"{number}.nrrd")
        sitk.WriteImage(image, images[-1])
        if mask:
            Image.open(NIH / row["lesion_mask"]).resize(size, Image.Resampling.NEAREST).save(
                folder / mask, compress_level=1
            )
        rows.append([images[-1].name, row["patient"], mask])
    write_table(["image", "patient", "lesion_mask"], rows, folder / "enlarged.csv")
    return folder / "enlarged.csv", images


def peer_seconds(images: Sequence[Path], timed: int) -> float:
    """For all the images, from those whose lungs are nearest the median in area. Reading and lungs are not counted."""
    areas = [np.count_nonzero(find_chest(read_radiograph(image)).labels) for image in images]
    seconds = []
    for index in np.argsort(np.abs(areas - np.median(areas)))[:timed]:
        chest = find_chest(read_radiograph(images[index]))
        seconds.append(time_call(lambda own=chest: peer_features(own.radiograph.pixels, own.labels), 1, warm_up=False))
    return float(np.mean(seconds)) * len(images)


def validation(folder: Path, count: int, timed: int) -> None:
    manifest, images = enlarged(folder, count)
    time_command([*ILDCAD, "features", images[0], "--out", folder / "warm.npz"], 1)
    command = ["evaluate", "radiograph", manifest, "--jobs", thread_count()]
    four = ildcad(folder, *command)
    again = ildcad(folder, *command, "--classifiers", "lda", "--seed", 1)
    trained = ildcad(folder, "train", "radiograph", manifest, "--jobs", thread_count())
    peer = peer_seconds(images, timed)
    print_table(
        [f"{count} radiographs enlarged to 0.143 mm", "seconds", "peak GB a process", "share of SciPy's time"],
        [
            [
                "`evaluate radiograph`: lungs, features, four classifiers, report",
                *vars(four).values(),
                four.seconds / peer,
            ],
            ["LDA on other folds, features cached", *vars(again).values(), again.seconds / peer],
            ["`train radiograph`, default preset", *vars(trained).values(), trained.seconds / peer],
            [f"SciPy, features alone (timed on {timed} and multiplied)", peer, "", 1.0],
        ],
    )
    print("The target for the first row is a share of 0.33.\n")


def main() -> None:
    parts = ("throughput", "validation")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    for option, default in {"--small": 50, "--large": 500, "--cases": 52, "--peer-cases": 2}.items():
        parser.add_argument(option, type=int, default=default)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if "throughput" in arguments.parts:
            throughput(Path(name), arguments.small, arguments.large)
        if "validation" in arguments.parts:
            validation(Path(name), arguments.cases, arguments.peer_cases)


if __name__ == "__main__":
    main()
