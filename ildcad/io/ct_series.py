"""Finding the one inspiratory chest series among DICOM files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pydicom import Dataset

from ildcad.errors import InputError
from ildcad.io.ct_frames import Frame, frames_of
from ildcad.io.dicom import DicomFile, stored_pixels
from ildcad.io.grid import Grid
from ildcad.io.identity import Identity
from ildcad.io.stacking import Stacking

EXPIRATORY = re.compile(r"(?<![a-z])(exp(?![aelor])|exspir|espir|exhal|ausatm|uitadem)", re.IGNORECASE)
PROJECTION = re.compile(r"(?<![a-z])(mip|minip|min_ip)(?![a-z])", re.IGNORECASE)


class SeveralSeriesError(InputError):
    """Several series fit. ``choices`` maps each value of ``series`` to a description, for a dialog to offer."""

    def __init__(self, message: str, choices: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.choices = choices or {}


@dataclass(frozen=True, eq=False)
class Series:
    """Parallel frames of one size."""

    number: str
    frames: list[Frame]

    @property
    def header(self) -> Dataset:
        return self.frames[0].file.header

    @cached_property
    def stacking(self) -> Stacking:
        first = self.frames[0]
        across, down = np.reshape(first.orientation, (2, 3))
        axes = tuple(np.transpose([across, down, np.cross(across, down)]).ravel().tolist())
        spacing, size = (*first.spacing, first.thickness_mm or 1.0), (self.header.Columns, self.header.Rows, 1)
        return Stacking(Grid(first.position, spacing, size, axes), np.array([frame.position for frame in self.frames]))

    @cached_property
    def by_position(self) -> list[list[Frame]]:
        return [[self.frames[number] for number in level] for level in self.stacking.levels]

    @property
    def height_mm(self) -> float:
        return float(np.ptp(self.stacking.heights_mm))

    @property
    def description(self) -> str:
        return str(self.header.get("SeriesDescription") or "")

    @property
    def is_expiratory(self) -> bool:
        return bool(EXPIRATORY.search(self.description)) and "insp" not in self.description.lower()

    @property
    def kernel(self) -> str:
        kernel = self.frames[0].attribute("ConvolutionKernel") or ""
        return kernel if isinstance(kernel, str) else " ".join(kernel)

    def summary(self) -> str:
        parts = (self.description, f"{len(self.by_position)} slices every {self.stacking.step_mm:.3g} mm", self.kernel)
        return ", ".join(filter(None, parts))


def _is_spaced(step_mm: float, thickness_mm: float | None) -> bool:
    """Whether most of the lung lies unseen between thin slices."""
    return step_mm > max(5.1, 2 * (thickness_mm or np.inf))


def refuse_spaced(step_mm: float, thickness_mm: float | None, name: str) -> None:
    if _is_spaced(step_mm, thickness_mm):
        raise InputError(
            f"{name} is a spaced HRCT: {thickness_mm:g} mm slices every {step_mm:.3g} mm. "
            "Its slices cannot be matched with another scan's. Give a contiguous (volumetric) series."
        )


def choose_series(files: list[DicomFile], name: str, wanted: str | None = None) -> Series:
    """The series with the ``wanted`` number or UID, or else the only one that fits."""
    found = _all_series(files, name)
    if wanted is not None:
        fitting = [one for one in found if str(wanted) in (one.number, one.header.get("SeriesInstanceUID"))]
        if not fitting:
            raise _listing(f"{name} has no CT series {wanted}.", found)
    else:
        fitting = found
        first = Identity.of(found[0].header)
        if any(first.is_other_patient(Identity.of(one.header)) for one in found):
            raise _listing(f"{name} holds CT of more than one patient.", found)
        for is_preferred in PREFERENCES:
            if len(fitting) > 1:
                fitting = list(filter(is_preferred, fitting)) or fitting
    if len(fitting) > 1:
        raise _listing(f"{name} holds several series that fit.", fitting)
    return fitting[0]


def _listing(problem: str, found: list[Series]) -> SeveralSeriesError:
    choices = {one.number: one.summary() for one in found}
    lines = "".join(f"\n  {number}: {summary}" for number, summary in choices.items())
    return SeveralSeriesError(f"{problem} Choose one with --series:{lines}", choices)


def _image_type(header: Dataset) -> str:
    return str(header.get("ImageType") or "").upper()


def _all_series(files: list[DicomFile], name: str) -> list[Series]:
    if not files:
        raise InputError(f"{name} holds no DICOM image. Give a CT as DICOM, NRRD, NIfTI or MetaImage.")
    ct_files = [file for file in files if (file.header.get("Modality") or "CT") == "CT"]
    if not ct_files:
        raise InputError(f"{name} is not a CT: its modality is {files[0].header.Modality}. Give a chest CT.")
    slices = [file for file in ct_files if "LOCALIZER" not in _image_type(file.header)]
    if not slices:
        raise InputError(f"{name} is a scout (localizer), not a CT volume. Give the axial chest series.")
    groups: defaultdict[tuple, list[list[Frame]]] = defaultdict(list)
    for frame in (frame for file in slices if file.header.get("SamplesPerPixel", 1) == 1 for frame in frames_of(file)):
        keywords = ("SeriesNumber", "SeriesInstanceUID", "StudyDate", "PatientID", "Rows", "Columns")
        stacks = groups[tuple(str(frame.file.header.get(keyword) or "") for keyword in keywords)]
        if stack := next((stack for stack in stacks if _are_parallel(stack[0], frame)), None):
            stack.append(frame)
        else:
            stacks.append([frame])
    if not groups:
        raise InputError(f"{name} holds no CT slice with a position. Export the original series, not screen captures.")
    found = [
        part for key in sorted(groups) for stack in groups[key] for part in _acquisitions(Series(key[0] or "1", stack))
    ]
    counts, seen = Counter(one.number for one in found), Counter[str]()
    for place, one in enumerate(found):
        if counts[one.number] > 1:
            seen[one.number] += 1
            found[place] = replace(one, number=f"{one.number}.{seen[one.number]}")
    return found


def _are_parallel(first: Frame, second: Frame) -> bool:
    pairs = zip(first.orientation + first.spacing, second.orientation + second.spacing, strict=True)
    return all(abs(mine - theirs) < 1e-3 for mine, theirs in pairs)


def _acquisitions(series: Series) -> list[Series]:
    """Split a series that covers the same levels twice, as one with both breath holds does."""
    parts = defaultdict(list)
    for frame in series.frames:
        parts[str(frame.file.header.get("AcquisitionNumber"))].append(frame)
    if not 1 < len(parts) <= len(series.frames) / 4:
        return [series]
    split = [Series(series.number, frames) for _, frames in sorted(parts.items())]
    return split if sum(one.height_mm for one in split) > 1.5 * series.height_mm else [series]


def _shows_lungs(series: Series) -> bool:
    """Whether a few sampled slices show plenty of air inside the body, over 12 cm or more."""
    picks = np.unique(np.linspace(0, len(series.by_position) - 1, 12).astype(int))
    aerated = 0
    for frame in (series.by_position[pick][0] for pick in picks):
        if frame.file.frames > 1:
            return True  # sampling would decode the whole volume each time
        step = max(1, int(3 / frame.spacing[0]))
        tissue = frame.hounsfield(stored_pixels(frame.file))[::step, ::step] > -400
        inside = ~tissue
        for axis in (0, 1):
            before = np.cumsum(tissue, axis)
            inside &= (before > 2) & (before < tissue.sum(axis, keepdims=True) - 2)
        aerated += inside.sum() * step**2 * np.prod(frame.spacing) > 5000
    return aerated / len(picks) * series.height_mm >= 120


PREFERENCES: tuple[Callable[[Series], bool], ...] = (
    lambda series: series.height_mm >= 50,
    lambda series: not PROJECTION.search(f"{series.description} {_image_type(series.header)}"),
    _shows_lungs,
    lambda series: not _is_spaced(series.stacking.step_mm, series.frames[0].thickness_mm),
    lambda series: not series.is_expiratory,
    lambda series: abs(series.stacking.normal[2]) > 0.8,
)
"""Applied in turn while several series remain. One that would leave none is passed over."""
