"""A table of ratings in, agreement out."""

from pathlib import Path
from typing import Any

from ildcad.evaluation.agreement import agreement
from ildcad.evaluation.rating_table import read_rating_table
from ildcad.evaluation.study import RATINGS
from ildcad.io.output import refuse_existing, result_folder, write_json
from ildcad.report.agreement import write_agreement


def measure_agreement(ratings: Path, out: Path, seed: int = 0, overwrite: bool = False) -> dict[str, Any]:
    """Write the 2010 paper's tables for a table or a blinded study's folder, and return ``result.json``."""
    refuse_existing(out, overwrite)
    result = agreement(read_rating_table(ratings / RATINGS if ratings.is_dir() else ratings), seed)
    with result_folder(out) as folder:
        write_agreement(result, folder)
        write_json(result, folder / "result.json")
    return result
