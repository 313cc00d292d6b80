"""Leave-one-patient-out figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import cohen_kappa_score

from ildcad.progression.evidence import Evidence, cell_means
from ildcad.progression.fusion import Tally, assessable_sections, call_zones, fuse, tally_sections
from ildcad.progression.maps import MARKED_ABOVE, draw_maps
from ildcad.progression.model import ProgressionModel
from ildcad.progression.network import Network
from ildcad.progression.settings import SIDES, TrainingSettings
from ildcad.progression.training import RatedSection, balanced, fit_strategies
from ildcad.progression.verdicts import PointsRule, grade_of
from training.progression.cases import Case
from training.progression.sources import DISEASED

PAPER_MIX = np.array([105, 35, 37, 28]) / 205  # stable, minor, moderate, massive (2010, section II.B)


@dataclass(frozen=True)
class Outcome:
    """How networks that never saw a case's patient did on it. Sections that are not assessable are only counted."""

    kind: str
    is_section: bool
    sections: list[RatedSection]
    unassessed: int
    zones: list[tuple[int, int]]
    """The true grade and the label called."""
    overall: tuple[int, int]
    extent_dice: list[float]


def outcome(case: Case, evidence: Evidence, networks: Mapping[str, Network]) -> Outcome:
    maps, rule = draw_maps(case.halfway, evidence, networks), PointsRule()
    tallies = tally_sections(case.halfway, maps.change)
    is_assessable = assessable_sections(tallies, case.is_aligned, case.outlines_agree)
    sections = [
        RatedSection(
            case.patient,
            level,
            grade_of(case.true_points([index])),
            replace(features, change_points=sum(tallies[index], Tally()).change_points),
        )
        for level, (index, features) in case.sections.items()
        if is_assessable[index]
    ]
    zones = call_zones(case.halfway, tallies, is_assessable, rule)
    is_left = cell_means(case.halfway.sides == 2) > cell_means(case.halfway.sides == 1)
    grades = [grade_of(case.true_points(zone.sections, is_left == SIDES.index(zone.side))) for zone in zones]
    overall = max(grades, key=abs), fuse([(zone.call, zone.tally) for zone in zones], rule).call.label
    dice = [
        2 * (found & true).sum() / (found.sum() + true.sum())
        for disease, share in zip(maps.disease, case.diseased, strict=True)
        if case.patient not in DISEASED and (true := share > 0.5).sum() > 0.05 * evidence.is_lung.sum()
        for found in [evidence.is_lung & (disease > MARKED_ABOVE)]
    ]
    called = [(grade, zone.call.label) for grade, zone in zip(grades, zones, strict=True) if zone.call.probabilities]
    unassessed = len(case.sections) - len(sections)
    return Outcome(case.kind, case.halfway.is_section, sections, unassessed, called, overall, dice)


def section_labels(rated: Sequence[RatedSection]) -> dict[str, list[int]]:
    """Each strategy's label for each section, from classifiers that never saw its patient."""
    settings, models = TrainingSettings(), {}
    for patient in {section.patient for section in rated}:
        strategies = fit_strategies(balanced([section for section in rated if section.patient != patient]), settings)
        models[patient] = ProgressionModel({}, PointsRule(), strategies, settings, "")
    return {
        strategy: [models[section.patient].call(section.features, strategy).label for section in rated]
        for strategy in ("local", "I", "II")
    }


def figures(grades: Sequence[int], labels: Sequence[int]) -> str:
    """A table row. Accuracy and kappa weight each size of change by its share in the paper's data."""
    sizes, is_right = np.abs(grades), np.sign(grades) == labels
    weights = (PAPER_MIX / np.bincount(sizes, minlength=4).clip(1))[sizes]
    kappa = cohen_kappa_score(np.sign(grades), labels, weights="linear", sample_weight=weights)
    by_size = " | ".join(f"{is_right[sizes == size].sum()}/{(sizes == size).sum()}" for size in range(4))
    return f"{np.average(is_right, weights=weights):.3f} | {kappa:.3f} | {(~is_right).sum()} | {by_size}"


def report(outcomes: Sequence[Outcome]) -> str:
    """Markdown."""
    volumes, singles = ([each for each in outcomes if each.is_section == flag] for flag in (False, True))
    rated, single = ([section for each in group for section in each.sections] for group in (volumes, singles))
    grades, labels = [section.grade for section in rated], section_labels(rated)
    rows = {f"Sections, strategy {strategy}": figures(grades, called) for strategy, called in labels.items()}
    rows["Zones"] = figures(*zip(*(zone for each in volumes for zone in each.zones), strict=True))
    rows["Whole scans, by their worst zone"] = figures(*zip(*(each.overall for each in volumes), strict=True))
    rows["Single sections, aligned in 2D"] = figures(
        [section.grade for section in single],
        [PointsRule().call(section.features.change_points).label for section in single],
    )
    kinds = np.array([each.kind for each in volumes for _ in each.sections])
    right = {strategy: np.sign(grades) == called for strategy, called in labels.items()}
    return "\n".join(
        [
            "| Unit | Accuracy | Weighted kappa | Errors | Stable | Minor | Moderate | Massive |",
            "|---" * 8 + "|",
            *(f"| {name} | {row} |" for name, row in rows.items()),
            "",
            "| Kind of change | Sections | Right: local | I | II |",
            "|---" * 5 + "|",
            *(
                "| "
                + " | ".join([kind, *(str((mark & (kinds == kind)).sum()) for mark in (True, *right.values()))])
                + " |"
                for kind in sorted(set(kinds))
            ),
            "",
            f"Not assessable, and left out above: {sum(each.unassessed for each in volumes)} sections of volumes and "
            f"{sum(each.unassessed for each in singles)} single sections.",
            "The mask of disease has a median Dice coefficient of "
            f"{np.median([dice for each in volumes for dice in each.extent_dice]):.2f} with the simulated lesions, "
            "in scans where those fill more than 5% of otherwise clear lungs.",
        ]
    )
