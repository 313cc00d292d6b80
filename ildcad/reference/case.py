"""A case folder: which images it is about, and what the reader has decided."""

from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ildcad.io.cases import CASE_FILE, PREVIOUS_FILE, ImageLink, read_case_file, write_case_file
from ildcad.io.pose import Pose
from ildcad.reference.annotation import Annotation, numbers

REFERENCE_FILE, LUNGS_FILE = "reference.nrrd", "lungs.nrrd"


@dataclass(frozen=True)
class Sources:
    """What was settled when the case was made."""

    ct: ImageLink
    series: str | None
    radiograph: ImageLink
    given_spacing_mm: tuple[float, float] | None
    pose: Pose
    """From the radiograph file's pixels to the upright image."""
    is_negative: bool
    pixel_mm: tuple[float, ...]
    """Of the upright image: (across, down)."""
    carina: tuple[float, ...] | None
    patient: str
    """A digest that keeps one patient's cases together in training."""
    cautions: tuple[str, ...]


@dataclass(frozen=True)
class Case:
    folder: Path
    sources: Sources
    annotation: Annotation

    def edited(self, **changes: Any) -> "Case":
        """An edit reopens a finished case, since its reference standard no longer matches."""
        return replace(self, annotation=replace(self.annotation, **{"is_finished": False, **changes}))

    def save(self, staging: Path | None = None) -> None:
        """``staging`` is a scratch folder whose files will move into the case's."""
        links = {name: getattr(self.sources, name).to_json(self.folder) for name in ("ct", "radiograph")}
        sources = vars(self.sources) | links | {"pose": astuple(self.sources.pose)}
        write_case_file({"sources": sources, **self.annotation.to_json()}, staging or self.folder)


def read_case(folder: Path) -> Case:
    return read_case_file(folder, partial(_parsed, folder))


def restore_previous(folder: Path) -> Case:
    """Go back to the save before the last. The damaged file is kept beside it."""
    case = read_case_file(folder, partial(_parsed, folder), PREVIOUS_FILE).edited()
    if (folder / CASE_FILE).exists():
        (folder / CASE_FILE).replace(folder / "case.damaged.json")
    case.save()
    return case


def _parsed(folder: Path, stored: dict[str, Any]) -> Case:
    given = stored["sources"]
    pixel_mm, spacing = (
        numbers(given["pixel_mm"], 2),
        given["given_spacing_mm"] and numbers(given["given_spacing_mm"], 2),
    )
    if min(*pixel_mm, *(spacing or ())) <= 0:
        raise ValueError("a pixel size is not positive")
    sources = Sources(
        ImageLink.from_json(given["ct"], folder),
        given["series"] and str(given["series"]),
        ImageLink.from_json(given["radiograph"], folder),
        (spacing[0], spacing[1]) if spacing else None,
        Pose(*map(bool, given["pose"])),
        bool(given["is_negative"]),
        pixel_mm,
        given["carina"] and numbers(given["carina"], 3),
        str(given["patient"]),
        tuple(map(str, given["cautions"])),
    )
    return Case(folder, sources, Annotation.from_json(stored))
