"""Comparing every pair of CT scans in a manifest."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from ildcad.cohort.folders import Case, Outcome, run_into_folders
from ildcad.cohort.inputs import stamp
from ildcad.cohort.runner import HERE, Workers
from ildcad.cohort.summary import Summary
from ildcad.evaluation.pair_manifest import SCANS, Listed, read_pair_manifest
from ildcad.progress import Progress, silent
from ildcad.progression.model import DEFAULT_MODEL, load_model
from ildcad.progression.settings import LEVELS, CompareSettings
from ildcad.workflows.compare import compare_files


def compare_cohort(
    manifest: Path,
    out: Path,
    model: Path | None = None,
    settings: CompareSettings | None = None,
    force: bool = False,
    dicom: bool = False,
    workers: Workers = HERE,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Outcome]:
    """A folder for each pair, and ``summary.csv``. Results in ``out`` that are up to date are kept."""
    model, settings = (model or DEFAULT_MODEL).absolute(), settings or CompareSettings()
    load_model(model)
    atlases = Path(settings.atlases).absolute() if settings.atlases else None
    settings = replace(settings, atlases=str(atlases) if atlases else None)

    def case(rows: Sequence[Listed]) -> Case:
        first, pair = rows[0], rows[0].pair
        write = partial(
            compare_files,
            *pair.scans,
            model=model,
            settings=settings,
            series=pair.series,
            lungs=pair.lungs,
            force=force,
            dicom=dicom,
        )
        name = first.row.text("patient") if len({each.pair_name for each in rows}) > 1 else first.pair_name
        return Case(
            name, pair.scans, write, (*pair.lungs, atlases), {"series": pair.series, "dicom": dicom}, first.row.origin
        )

    cases = [case(rows) for rows in read_pair_manifest(manifest, "ignored").values()]
    method = {"model": stamp([model]), "settings": asdict(settings), "force": force}
    summary = Summary(SCANS, ["verdict", "mixed", "change_points", *LEVELS], _verdicts)
    return run_into_folders(cases, method, summary, out, workers, overwrite, progress)


def _verdicts(result: dict[str, Any]) -> list[object]:
    sections = {section["level"]: section["verdict"] for section in result["sections"]}
    return [result["verdict"], result["mixed"], result["change_points"], *map(sections.get, LEVELS)]
