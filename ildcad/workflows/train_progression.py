"""Training a progression model on a site's rated pairs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ildcad.errors import InputError
from ildcad.io.output import refuse_existing
from ildcad.progress import Progress, part, silent
from ildcad.progression.comparison import Comparison
from ildcad.progression.fusion import WHOLE_SECTION
from ildcad.progression.manifest import Rating, read_manifest
from ildcad.progression.model import ProgressionModel, load_model, save_model
from ildcad.progression.section_features import section_features
from ildcad.progression.settings import LEVELS, CompareSettings, TrainingSettings
from ildcad.progression.training import RatedSection, fit_model
from ildcad.progression.verdicts import GRADES
from ildcad.workflows.compare import compare_scans
from ildcad.workflows.register import read_pair


def read_rated_sections(
    manifest: Path, progress: Progress = silent, registration: str = "fast", force: bool = False
) -> list[RatedSection]:
    """The features of each rated section. A reader has judged it, so it counts even where the alignment scores low."""
    pairs, model, rated = read_manifest(manifest), load_model(), []
    settings = CompareSettings(registration=registration)
    for number, (pair, ratings) in enumerate(pairs.items()):
        step = part(progress, number / len(pairs), (number + 1) / len(pairs))
        step(0, f"Reading pair {number + 1} of {len(pairs)}")
        try:
            baseline, followup, masks = read_pair(pair.scans, pair.series, pair.lungs)
            comparison = compare_scans(baseline, followup, model, settings, masks, force, step)
        except InputError as error:
            raise ratings[0].row.error(str(error)) from error
        rated += [_rated_section(comparison, rating) for rating in ratings]
    return rated


def _rated_section(comparison: Comparison, rating: Rating) -> RatedSection:
    if comparison.pair.halfway.is_section:
        section = comparison.sections[0]
    elif rating.level == WHOLE_SECTION:
        raise rating.row.error(f"these scans are volumes, so `level` must be {', '.join(LEVELS)} or a z in mm.")
    elif isinstance(rating.level, str):
        section = comparison.sections[LEVELS.index(rating.level)]
    else:
        section = comparison.moved(LEVELS[0], rating.level).sections[0]
    if section.index is None or not section.images.lungs.any():
        raise rating.row.error("the two scans share no lung at this level. Correct `level`, or rate it `reject`.")
    features = section_features(section.images, section.tally.change_points)
    return RatedSection(rating.patient, str(rating.level), rating.grade, features)


def train_progression(
    manifest: Path,
    out: Path,
    settings: TrainingSettings | None = None,
    registration: str = "fast",
    force: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ProgressionModel:
    refuse_existing(out, overwrite)
    rated = read_rated_sections(manifest, part(progress, 0, 0.95), registration, force)
    progress(0.95, "Fitting the classifiers")
    model = fit_model(rated, settings)
    model = replace(model, card=_card(model, rated), name=out.name)
    save_model(model, out)
    return model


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
