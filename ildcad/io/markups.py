"""Point lists that 3D Slicer saves: ``.mrk.json`` and ``.fcsv``, in RAS or LPS."""

import csv
import json
from pathlib import Path

import numpy as np

from ildcad.errors import InputError
from ildcad.io.images import require_existing

TO_LPS = {"LPS": (1, 1, 1), "1": (1, 1, 1), "RAS": (-1, -1, 1), "0": (-1, -1, 1)}
MM_PER_UNIT = {"mm": 1.0, "um": 0.001}


def is_markups_file(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".fcsv")


def read_markups(path: Path) -> tuple[list[str], np.ndarray]:
    """The labels and N x 3 LPS millimetres of the points that have been placed."""
    require_existing(path)
    try:
        text = path.read_text("utf-8-sig")
        labelled = _from_fcsv(text) if path.suffix.lower() == ".fcsv" else _from_json(text)
        points = np.array([point for _, point in labelled]).reshape(len(labelled), 3)
        if not np.isfinite(points).all():
            raise ValueError
    except (ValueError, KeyError, IndexError, TypeError, AttributeError, csv.Error) as error:
        raise InputError(f"{path.name} is not a list of points in RAS or LPS. Save it from Slicer again.") from error
    return [label for label, _ in labelled], points


def _from_json(text: str) -> list[tuple[str, np.ndarray]]:
    labelled = []
    for markup in json.loads(text)["markups"]:
        unit = markup.get("coordinateUnits", "mm")
        scale = np.multiply(
            TO_LPS[markup.get("coordinateSystem", "LPS")], MM_PER_UNIT[unit if isinstance(unit, str) else unit[0]]
        )
        placed = [
            point for point in markup.get("controlPoints", []) if point.get("positionStatus", "defined") == "defined"
        ]
        labelled += [(str(point.get("label", "")), scale * np.array(point["position"], float)) for point in placed]
    return labelled


def _from_fcsv(text: str) -> list[tuple[str, np.ndarray]]:
    lines = [line for line in text.splitlines() if line.strip(", \t")]
    comments = (line.lstrip("# ").partition("=") for line in lines if line.startswith("#"))
    header = {key.strip(): value.strip(", \t") for key, _, value in comments}
    signs = TO_LPS[header.get("CoordinateSystem", "RAS")]
    rows = csv.reader(line for line in lines if not line.startswith("#"))
    # Slicer adds a column that its header does not name: the point's status, where 2 is placed.
    return [("".join(row[11:12]), np.array(row[1:4], float) * signs) for row in rows if row[14:15] in ([], ["2"], [""])]
