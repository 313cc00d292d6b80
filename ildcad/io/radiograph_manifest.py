"""The table that lists a cohort's radiographs."""

from dataclasses import dataclass
from pathlib import Path

from ildcad.io.tables import Row, read_table

NORMAL_LABELS = {"", "0", "normal", "no finding", "healthy", "control", "negative"}


@dataclass(frozen=True)
class RadiographCase:
    row: Row
    image: Path
    patient: str
    lesion_masks: tuple[Path, ...]
    lung_mask: Path | None
    spacing_mm: tuple[float, float] | None
    is_labelled_abnormal: bool

    @property
    def has_reference(self) -> bool:
        """False for an image that is called abnormal without saying where, which cannot label pixels."""
        return bool(self.lesion_masks) or not self.is_labelled_abnormal


def read_radiograph_manifest(path: Path) -> list[RadiographCase]:
    """Columns: ``image`` and ``patient``; optionally ``lesion_mask`` (and any other ``*_mask`` to be merged with it),
    ``lung_mask``, ``label``, and ``pixel_spacing_mm`` or ``spacing_x_mm`` with ``spacing_y_mm``."""
    return [_case(row) for row in read_table(path, ("image", "patient"))]


def _case(row: Row) -> RadiographCase:
    columns = [name for name in row.cells if name.endswith("_mask") and name != "lung_mask"]
    masks = tuple(dict.fromkeys(filter(None, map(row.path, columns))))
    is_abnormal = row.text("label").casefold() not in NORMAL_LABELS
    image = row.required_path("image")
    return RadiographCase(row, image, row.required("patient"), masks, row.path("lung_mask"), _spacing(row), is_abnormal)


def _spacing(row: Row) -> tuple[float, float] | None:
    both, x, y = (row.number(name) for name in ("pixel_spacing_mm", "spacing_x_mm", "spacing_y_mm"))
    if any(size is not None and not 0 <= size < 20 for size in (both, x, y)):
        raise row.error("the pixel size is not in millimetres. Write it like 0.143.")
    x, y = x or both, y or both
    return (x, y) if x and y else None
