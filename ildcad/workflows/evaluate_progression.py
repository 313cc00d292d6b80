"""The 2010 paper's study on a site's own rated pairs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import ildcad
from ildcad.cohort.cache import cache_folder
from ildcad.cohort.runner import HERE, Workers, explaining_failures
from ildcad.evaluation.folds import NOT_CROSS_VALIDATED
from ildcad.evaluation.leave_one_out import System, chosen_systems, leave_one_patient_out
from ildcad.evaluation.pair_manifest import read_pair_manifest
from ildcad.evaluation.progression_study import ProgressionStudy, read_readers
from ildcad.io.output import refuse_existing, result_folder, write_json
from ildcad.progress import Progress, part, silent
from ildcad.progression.fusion import WHOLE_SECTION
from ildcad.progression.model import load_model
from ildcad.progression.settings import DISSIMILARITIES, SECTION_CLASSIFIERS, TrainingSettings
from ildcad.workflows.pair_sections import Preparation, cohort_sections


@dataclass(frozen=True)
class EvaluationSettings:
    training: TrainingSettings = field(default_factory=TrainingSettings)
    """Of the systems in tables I to III."""
    preparation: Preparation = field(default_factory=Preparation)
    classifiers: Sequence[str] = SECTION_CLASSIFIERS
    dissimilarities: Sequence[str] = DISSIMILARITIES
    """These two span the other systems that are tried (2010, section IV.B)."""

    @property
    def systems(self) -> list[System]:
        first = [System("I", name) for name in self.classifiers]
        second = [System("II", name, measure) for name in self.classifiers for measure in self.dissimilarities]
        return list(dict.fromkeys([*first, *second, *chosen_systems(self.training)]))


def evaluate_progression(
    manifest: Path,
    out: Path,
    settings: EvaluationSettings | None = None,
    ratings: Path | None = None,
    model: Path | None = None,
    workers: Workers = HERE,
    cache: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Leave each patient out, or test a finished ``model``. Writes the report, and returns ``result.json``."""
    settings = settings or EvaluationSettings()
    refuse_existing(out, overwrite)
    pairs, tested = read_pair_manifest(manifest, "required"), model and load_model(model)
    cases = [each.case(WHOLE_SECTION if each.level is None else each.level) for rows in pairs.values() for each in rows]
    readers, cautions = read_readers(ratings, cases) if ratings else ({}, [])
    cache = cache_folder(cache, out)
    sections, failures = cohort_sections(pairs, settings.preparation, cache, workers, part(progress, 0, 0.7))

    rated = [section.rated() for section in sections]
    chosen = chosen_systems(tested.settings if tested else settings.training)
    if tested:
        calls = {system: [tested.call(each.features, system.strategy) for each in rated] for system in chosen}
        cautions.append(NOT_CROSS_VALIDATED)
    else:
        with explaining_failures(failures):
            calls = leave_one_patient_out(
                rated, settings.systems, settings.training, workers, part(progress, 0.7, 0.95)
            )
    if poor := sum(not section.array("is_assessable") for section in sections):
        cautions.append(
            f"{poor} of {len(sections)} sections are too poorly aligned for `ildcad compare` to call. "
            "They were rated, so they are called and counted here."
        )

    progress(0.95, "Writing the report")
    from ildcad.report.progression_study import write_progression_study

    study = ProgressionStudy(sections, calls, chosen, readers, settings.training.seed)
    result = study.summary()
    result |= {
        "version": ildcad.__version__,
        "settings": {"model": tested.name, "preparation": asdict(settings.preparation)} if tested else asdict(settings),
        "from_cache": sum(section.was_cached for section in sections),
        "failures": failures,
        "cautions": cautions + result["cautions"],
    }
    with result_folder(out) as folder:
        write_progression_study(study, result, folder)
        write_json(result, folder / "result.json")
    return result
