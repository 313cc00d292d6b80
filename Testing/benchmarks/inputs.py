"""The inputs that every command and button is timed on: small, usual, and ten times that."""

import csv
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import uid

from ildcad.io.grid import Grid
from ildcad.io.radiographs import read_radiograph
from ildcad.io.tables import write_table
from ildcad.progression.verdicts import CLASSES
from ildcad.radiograph.framing import resized
from ildcad.simulation.pairs import SimulatedPair, phantom_pair
from ildcad.simulation.projection import ConeBeam, centre_of, simulated_radiograph
from ildcad.workflows.transfer import TransferOptions, transfer_files
from Testing.benchmarks.timing import DATA
from Testing.unit.ct_files import array, ct_slice
from Testing.unit.radiograph_files import write_dicom
from Testing.unit.study_cohorts import section_cohort

NIH = DATA / "radiographs/nih"
DETECTOR_MM = 429
KEPT_INPUTS = "ILDCAD_BENCHMARK_INPUTS"
"""The variable that names a folder in which inputs are made once, and kept."""


@dataclass(frozen=True)
class Size:
    name: str
    radiograph_side: int
    ct: tuple[int, int, int]
    radiographs: int
    section_pairs: int
    cases: int


SMALL, USUAL, _ = SIZES = (
    Size("small", 1024, (256, 256, 120), 8, 9, 20),
    Size("usual", 3000, (512, 512, 300), 12, 15, 200),
    Size("ten times", 9500, (1024, 1024, 750), 120, 150, 2000),
)


@contextmanager
def input_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(os.environ.get(KEPT_INPUTS, scratch))


def nih_rows() -> list[dict[str, str]]:
    with (NIH / "manifest.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@cache
def _pair() -> SimulatedPair:
    return phantom_pair("progression", 1.2)


def ct_grid(size: tuple[int, ...]) -> Grid:
    return Grid.at(np.array([-191.6, -191.6, -214]), np.divide((384, 384, 344), size), np.array(size))


def noisy_scan(number: int, size: tuple[int, ...]) -> np.ndarray:
    """A phantom's baseline (0) or follow-up (1), on ``ct_grid(size)``."""
    hu = array(ct_grid(size).resample((_pair().baseline, _pair().followup)[number], outside=-1000))
    random = np.random.default_rng(number)
    for section in hu:
        section[:] = np.maximum(section + 15 * random.standard_normal(section.shape, np.float32), -1024)
    return hu


def enlarged(pixels: np.ndarray, side: int) -> np.ndarray:
    """With 15 bits, of which the lowest are noise."""
    grey = 32000 * resized(pixels / pixels.max(), (side, side))
    return grey.astype(np.uint16) + np.random.default_rng(0).integers(128, size=grey.shape, dtype=np.uint16)


def real_chest(side: int) -> np.ndarray:
    return enlarged(read_radiograph(DATA / "radiographs/full-resolution/images/hannover-c0f74558.jpg").pixels, side)


def _identifiers(date: str) -> dict[str, str]:
    unique = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
    return {"PatientID": "phantom", "StudyDate": date} | {keyword: uid.generate_uid() for keyword in unique}


@dataclass(frozen=True)
class Inputs:
    """Each is written when it is first asked for. Single images are uncompressed DICOM."""

    root: Path
    size: Size

    def _made(self, name: str, write: Callable[[Path], object]) -> Path:
        if not (path := self.root / self.size.name / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path)
        return path

    def _radiograph(self, name: str, pixels: Callable[[int], np.ndarray]) -> Path:
        side = self.size.radiograph_side
        tags = _identifiers("20200131") | {"PixelSpacing": [round(DETECTOR_MM / side, 5)] * 2}
        return self._made(name, lambda path: write_dicom(path, pixels(side), 15, **tags))

    def _scan(self, number: int) -> Path:
        def write(folder: Path) -> None:
            folder.mkdir()
            grid, tags = ct_grid(self.size.ct), _identifiers(f"202{number}0131")
            for z, section in enumerate(noisy_scan(number, self.size.ct)):
                dataset = ct_slice(section + np.int16(1024), grid.point((0, 0, z)), np.round(grid.spacing, 6), **tags)
                dataset.save_as(folder / f"IM{z:04}", enforce_file_format=True)

        return self._made(f"scan{number}", write)

    @property
    def chest(self) -> Path:
        return self._radiograph("chest.dcm", real_chest)

    @property
    def film(self) -> Path:
        """The baseline's radiograph."""

        def pixels(side: int) -> np.ndarray:
            beam = ConeBeam(centre_of(_pair().baseline), pixel_mm=DETECTOR_MM / 640, shape=(640, 640))
            return enlarged(array(simulated_radiograph(_pair().baseline, beam)), side)

        return self._radiograph("film.dcm", pixels)

    @property
    def scans(self) -> tuple[Path, Path]:
        return self._scan(0), self._scan(1)

    @property
    def lesions(self) -> Path:
        grid = ct_grid(self.size.ct)
        return self._made(
            "lesions.nrrd", lambda path: sitk.WriteImage(grid.resample(_pair().changed, True), path, True)
        )

    @property
    def case(self) -> Path:
        return self._made(
            "case", lambda out: transfer_files(self.scans[0], self.film, self.lesions, out, TransferOptions())
        )

    @property
    def cases(self) -> Path:
        def write(folder: Path) -> None:
            for number in range(self.size.cases):
                shutil.copytree(Inputs(self.root, SMALL).case, folder / str(number), copy_function=os.link)

        return self._made("cases", write)

    @property
    def atlases(self) -> Path:
        return self._made("atlases.csv", lambda path: write_table(["image"], [[self.scans[0]]], path))

    @property
    def radiographs(self) -> Path:
        """NIH images of 1024 pixels. Every other one is outlined, as far as those last."""
        outlined = [row for row in nih_rows() if row["lesion_mask"]]
        others = sorted((row for row in nih_rows() if not row["lesion_mask"]), key=lambda row: row["label"])[::-1]
        rows = [row for both in itertools.zip_longest(outlined, others) for row in both if row][: self.size.radiographs]
        header = ["image", "lesion_mask", "patient", "label", "pixel_spacing_mm"]
        cells = [[*(row[name] and NIH / row[name] for name in header[:2]), *map(row.get, header[2:])] for row in rows]
        return self._made("radiographs.csv", lambda path: write_table(header, cells, path))

    @property
    def sections(self) -> Path:
        grades = ["moderate increase", "stable", "moderate decrease"] * (self.size.section_pairs // 3)
        return self._made("sections", lambda folder: section_cohort(folder, grades)) / "rated.csv"

    @property
    def ratings(self) -> Path:
        random = np.random.default_rng(0)
        rows = ([number, *random.choice(CLASSES, 5)] for number in range(self.size.cases))
        return self._made("ratings.csv", lambda path: write_table(["case", "reference", *"ABCD"], rows, path))
