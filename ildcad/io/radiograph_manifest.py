"""The table that lists a cohort's radiographs."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from ildcad.io.images import stem
from ildcad.io.tables import Row, folded, read_table

NORMAL_LABELS = {"", "0", "normal", "no finding", "healthy", "control", "negative", "no", "false"}


@dataclass(frozen=True)
class RadiographCase:
    row: Row
    name: str
    """Unique in its manifest: the ``case`` column, or the image's stem, or its path where stems repeat."""
    image: Path
    patient: str
    """In lower case, so that a slip of the shift key does not split a patient between folds."""
    lesion_masks: tuple[Path, ...]
    lung_mask: Path | None
    spacing_mm: tuple[float, float] | None
    is_labelled_abnormal: bool

    @property
    def has_reference(self) -> bool:
        """False for an image that is called abnormal without saying where, which cannot label pixels."""
        return bool(self.lesion_masks) or not self.is_labelled_abnormal


def read_radiograph_manifest(path: Path, with_reference: bool = True) -> list[RadiographCase]:
    """Columns: ``image``, and optionally ``case``, ``lung_mask``, and ``pixel_spacing_mm`` or ``spacing_x_mm`` with
    ``spacing_y_mm``. With a reference also ``patient``, and optionally ``label`` and ``lesion_mask`` (and any other
    ``*_mask``, to be merged with it).

    Paths come back absolute. A missing file is left for its own case to report, so that the others can go on.
    """
    required = ("image", "patient") if with_reference else ("image",)
    cases = [_case(row, with_reference) for row in read_table(path, required)]
    counts = Counter(folded(case.name) for case in cases)
    cases = [
        replace(case, name=case.row.text("image").replace("\\", "/"))
        if counts[folded(case.name)] > 1 and not case.row.text("case")
        else case
        for case in cases
    ]
    lines: dict[str | Path, int] = {}
    for case in cases:
        if with_reference and (line := lines.setdefault(case.image.resolve(), case.row.line)) != case.row.line:
            raise case.row.error(f"line {line} lists this image already. Keep one row for each.")
        if (line := lines.setdefault(folded(case.name), case.row.line)) != case.row.line:
            raise case.row.error(f"line {line} has the same case. Give each row a `case` of its own.")
    return cases


def _case(row: Row, with_reference: bool) -> RadiographCase:
    columns = [name for name in row.cells if with_reference and name.endswith("_mask") and name != "lung_mask"]
    masks = tuple(dict.fromkeys(row.location(name) for name in columns if row.optional(name)))
    image, lung_mask = row.location("image"), row.location("lung_mask") if row.optional("lung_mask") else None
    patient = folded(row.required("patient") if with_reference else row.text("patient"))
    is_abnormal = row.optional("label").casefold() not in NORMAL_LABELS
    name = row.text("case") or stem(image)
    return RadiographCase(row, name, image, patient, masks, lung_mask, _spacing(row), is_abnormal)


def _spacing(row: Row) -> tuple[float, float] | None:
    both, x, y = (row.number(name) for name in ("pixel_spacing_mm", "spacing_x_mm", "spacing_y_mm"))
    if any(size is not None and not 0 <= size < 20 for size in (both, x, y)):
        raise row.error("the pixel size is not in millimetres. Write it like 0.143.")
    x, y = x or both, y or both
    return (x, y) if x and y else None
