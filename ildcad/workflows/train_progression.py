"""Training a progression model on a site's rated pairs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ildcad.cohort.cache import cache_folder
from ildcad.cohort.runner import HERE, Workers, explaining_failures
from ildcad.evaluation.pair_manifest import read_pair_manifest
from ildcad.io.output import refuse_existing
from ildcad.progress import Progress, part, silent
from ildcad.progression.model import ProgressionModel, save_model
from ildcad.progression.settings import TrainingSettings
from ildcad.progression.training import RatedSection, fit_model
from ildcad.progression.verdicts import GRADES
from ildcad.workflows.pair_sections import Preparation, cohort_sections


def train_progression(
    manifest: Path,
    out: Path,
    settings: TrainingSettings | None = None,
    preparation: Preparation | None = None,
    workers: Workers = HERE,
    cache: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> tuple[ProgressionModel, dict[str, str]]:
    """The model, and the cause for each pair or section that could not be used."""
    refuse_existing(out, overwrite)
    pairs, cache = read_pair_manifest(manifest, "required"), cache_folder(cache, out)
    sections, failures = cohort_sections(pairs, preparation or Preparation(), cache, workers, part(progress, 0, 0.95))
    progress(0.95, "Fitting the classifiers")
    rated = [section.rated() for section in sections]
    with explaining_failures(failures):
        model = fit_model(rated, settings)
    model = replace(model, card=_card(model, rated), name=out.name)
    save_model(model, out)
    return model, failures


def _card(model: ProgressionModel, rated: Sequence[RatedSection]) -> str:
    counts, settings = Counter(section.grade for section in rated), model.settings
    ratings = ", ".join(f"{counts[grade]} {name}" for grade, name in enumerate(GRADES, -3))
    return f"""# Progression model

Trained on {model.trained_on}.

- Ratings: {ratings}.{" Pairs were swapped to balance the two directions." * settings.is_balanced}
- Local strategy: a section is stable within {model.rule.threshold_points:.1f} points of net change, and so is a zone.
- Strategy I: {settings.classifier} on the difference features.
- Strategy II: {settings.change_classifier} on {settings.dissimilarity} dissimilarities, then {settings.classifier}.

Its accuracy has not been measured: run `ildcad evaluate progression` on the same manifest.
"""
