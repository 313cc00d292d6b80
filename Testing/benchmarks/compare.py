"""`ildcad compare` on two 512 x 512 x 450 scans, beside elastix registering the same pair as the 2010 paper did.

    python Testing/benchmarks/compare.py [--keep FOLDER]

The pair is a simulated phantom with spreading fibrosis. A pair with half the slices shows how the cost grows.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from elastix import run_elastix

from ildcad.io.grid import Grid
from ildcad.simulation.pairs import phantom_pair

SLICES = (225, 450)
NAMES = ("baseline", "followup")


def write_pairs(folder):
    pair, rng = phantom_pair("progression", 1.2), np.random.default_rng(0)
    for slices in SLICES:
        grid = Grid((-191.6, -191.6, -214.0), (0.75, 0.75, 344 / slices), (512, 512, slices))
        for name in NAMES:
            hu = sitk.GetArrayFromImage(grid.resample(getattr(pair, name), outside=-1000))
            for section in hu:
                section += (15 * rng.standard_normal(section.shape, np.float32)).astype(np.int16)
            sitk.WriteImage(grid.image(hu.clip(-1024)), folder / f"{name}-{slices}.mha")


def timed(command):
    """Wall seconds, CPU seconds and peak gigabytes of a whole process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def run_compare(scans, out):
    figures = timed([sys.executable, "-m", "ildcad", "compare", *scans, "--out", out, "--overwrite"])
    return *figures, json.loads((out / "result.json").read_text())["verdict"]


def run_peer(scans, folder):
    """Seconds to register the halved scans, and to resample the follow-up at full size. Halving them is not counted."""
    images = [sitk.ReadImage(path) for path in scans]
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
    return registering, timed(["transformix", "-in", scans[1], "-tp", parameters, "-out", folder / "elastix"])[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the scans between runs")
    parser.add_argument("--only-write", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only_write:
        return write_pairs(arguments.keep)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        pairs = {slices: [folder / f"{name}-{slices}.mha" for name in NAMES] for slices in SLICES}
        if not pairs[450][1].exists():  # in a process of its own, since children inherit this one's peak memory
            subprocess.run([sys.executable, __file__, "--keep", folder, "--only-write"], check=True)
        run_compare(pairs[225], Path(scratch, "out"))  # fills numba's cache
        for slices, scans in pairs.items():
            wall, cpu, gigabytes, verdict = sorted(run_compare(scans, Path(scratch, "out")) for _ in range(3))[1]
            print(
                f"ildcad compare, 512 x 512 x {slices}: {wall:.1f} s ({cpu:.1f} CPU s), {gigabytes:.2f} GB, {verdict}"
            )
        registering, resampling = run_peer(pairs[450], Path(scratch))
    print(f"elastix, 512 x 512 x 450: {registering:.1f} s to register halved + {resampling:.1f} s to resample")
    print(f"ildcad takes {wall / (registering + resampling):.2f} of elastix's time (target: 0.33, and under 4 GB)")


if __name__ == "__main__":
    main()
