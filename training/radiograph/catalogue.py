"""Every radiograph that a shipped model may learn from, with its labels."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ildcad.io.tables import Row, read_table

POSITIVE_OUTLINES = {"Fibrosis", "Diffuse Nodule", "Consolidation"}


@dataclass(frozen=True)
class Entry:
    name: str
    path: Path
    patient: str
    view: str
    findings: frozenset[str]
    """Mined from the report, or the collection's diagnosis."""
    age: float | None
    spacing_mm: tuple[float, float] | None
    curated: bool = False
    """One of the matched NIH set."""
    outline_masks: tuple[Path, ...] = ()
    outline_polygons: tuple[list[list[int]], ...] | None = None
    lungs_with_heart: Path | None = None
    lungs_without_heart: Path | None = None

    @property
    def source(self) -> str:
        return self.patient.split("-")[0]

    @property
    def is_outlined(self) -> bool:
        """Whether radiologists read the image, so that what they left unmarked counts as normal."""
        return bool(self.outline_masks) or self.outline_polygons is not None

    def pixels(self) -> np.ndarray:
        return grey(self.path)

    def outlines(self, shape: tuple[int, ...]) -> np.ndarray:
        drawn = Image.new("1", (shape[1], shape[0]))
        for polygon in self.outline_polygons or ():
            ImageDraw.Draw(drawn).polygon([(x, y) for x, y in polygon], fill=1)
        return np.any([np.asarray(drawn), *(grey(mask) > 127 for mask in self.outline_masks)], axis=0)


def grey(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path).convert("L"))


def _entry(row: Row, path: Path, findings: str, **labels: object) -> Entry:
    x, y = row.number("spacing_x_mm"), row.number("spacing_y_mm")
    facts = (row.text("patient"), row.text("view"), frozenset(findings.split("|")), row.number("age"))
    return Entry(path.stem, path, *facts, (x, y) if x and y else None, **labels)  # type: ignore[arg-type]


def catalogue(data: Path, work: Path) -> list[Entry]:
    folder = data / "radiographs"
    entries = []
    for row in read_table(folder / "nih/manifest.csv", ["image"]):
        masks = tuple(filter(None, (row.path("lesion_mask"), row.path("consolidation_mask"))))
        entries.append(
            _entry(row, row.required_path("image"), row.text("report_labels"), curated=True, outline_masks=masks)
        )
    for row in read_table(folder / "lung-fields/manifest.csv", ["image"]):
        if row.text("mask_includes_heart") == "yes":  # the one conventional mask is kept for testing
            lungs = {
                "lungs_with_heart": row.path("lung_mask"),
                "lungs_without_heart": row.path("model_labelled_mask_without_heart"),
            }
            entries.append(_entry(row, row.required_path("image"), row.text("label"), **lungs))
    polygons = json.loads((folder / "more-polygons.json").read_text())
    for row in read_table(folder / "more.csv", ["image"]):
        name = row.text("image")
        mask = work / "lung-masks" / name
        marked = polygons.get(name)
        positive = None if marked is None else tuple(o["polygon"] for o in marked if o["label"] in POSITIVE_OUTLINES)
        labels = {"outline_polygons": positive, "lungs_with_heart": mask if mask.exists() else None}
        entries.append(_entry(row, work / "radiographs" / name, row.text("labels"), **labels))
    return entries
