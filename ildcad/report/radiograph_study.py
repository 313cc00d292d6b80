"""The tables, plots and report of the 2007 paper's study."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ildcad.evaluation.radiograph_study import ALL, SCOPES, RadiographStudy
from ildcad.evaluation.region_ratings import COLUMNS
from ildcad.evaluation.region_reference import ABSENT
from ildcad.io.tables import write_table
from ildcad.radiograph.subtlety import SUBTLETIES
from ildcad.report.agreement import INTERVALS
from ildcad.report.radiograph_errors import draw_error
from ildcad.report.study_plots import draw_calibration, draw_roc
from ildcad.report.study_report import Measure, StudyReport

GALLERY = 4
CLASSIFIER_NAMES = {"lda": "LDA", "qda": "QDA", "knn": "kNN", "svm": "SVM"}
SCOPE_NAMES = {"all_regions": "All regions", "excluding_perihilar": "Excluding perihilar"}


def _named(name: str) -> str:
    return CLASSIFIER_NAMES.get(name, name)


def _category(name: str) -> str:
    return "All categories" if name == ALL else name.capitalize()


def _area(found: Mapping[str, Any], mark: str = "") -> Measure:
    return Measure(found["auc"], found["interval"], mark)


def write_radiograph_study(
    study: RadiographStudy, folds: Sequence[int] | None, result: Mapping[str, Any], folder: Path
) -> None:
    report = StudyReport("Detecting interstitial disease on chest radiographs", folder)
    report.text(_introduction(result))
    report.problems(result["cautions"], result["failures"])
    counts = result["region_counts"]
    names = [name for name, count in counts["all_regions"].items() if count or name in ("normal", *study.categories)]
    report.table(
        "table1-regions",
        "Table I. Regions by subtlety",
        ["Subtlety", *SCOPE_NAMES.values()],
        [[_category(name), *(counts[scope][name] for scope in SCOPES)] for name in names],
        "A region is abnormal if a tenth or more of it is outlined, and then takes its commonest subtlety.",
    )
    for key, name, title, note in (
        ("pixels", "table2-pixels", "Table II. Area under the ROC curve for pixels", INTERVALS),
        ("maps", "map-pixels", "The same for the map", "The map averages the posteriors round each pixel."),
    ):
        rows = [[_category(row), *(_area(own[row]) for own in result[key].values())] for row in study.categories]
        report.table(name, title, ["Subtlety", *map(_named, result[key])], rows, note)
    _add_region_tables(report, study, result)
    rows = [[_named(name), _area(found)] for name, found in result["images"].items()]
    report.table("image-areas", "Area under the ROC curve for whole images", ["Classifier", "Area"], rows)
    _add_plots(report, study, result)
    missed, false = study.worst_errors(GALLERY)
    report.pictures(
        "worst-errors",
        f"The worst errors of {_named(study.cad)}",
        [partial(draw_error, study=study, case=case, region=region) for case, region in (*missed, *false)],
        "The lowest-scoring abnormal regions, then the highest-scoring normal ones. The region is outlined in white "
        "and the reference in green. The map runs from violet at 0.15 to yellow at 1.",
        columns=GALLERY,
        height_mm=46,
    )
    report.save()
    _write_scores(study, folds, folder)


def _introduction(result: Mapping[str, Any]) -> str:
    cohort, settings = result["cohort"], result["settings"]
    if "model" in settings:
        method = f"The model {settings['model']} was tested as it is"
    else:
        features = "the paper's 126 features" if settings["preset"] == "paper" else "the shipped network's features"
        method = f"Stratified {settings['folds']}-fold cross-validation by patient on {features}, pooled over the folds"
    text = (
        f"{cohort['images']} radiographs of {cohort['patients']} patients: {cohort['outlined']} outlined and "
        f"{cohort['normal']} normal. "
    )
    if unoutlined := cohort["abnormal_without_outline"]:
        text += f"Those called abnormal but not outlined ({unoutlined}) count only as whole images. "
    return f"{text}{method}. The design follows Arzhaeva and others, Medical Physics 34 (2007)."


def _add_region_tables(report: StudyReport, study: RadiographStudy, result: Mapping[str, Any]) -> None:
    tests = {(own["rater"], own["against"]): own for own in result["comparisons"]}

    def reader_area(reader: str, scope: str, row: str) -> Measure:
        p_value = tests[reader, study.cad][scope][row]["hanley_mcneil_p"]
        stars = 0 if p_value is None else (p_value < 0.05) + (p_value < 0.01)
        return _area(result["readers"][reader][scope][row], "*" * stars)

    cells = [(scope, row) for scope in SCOPES for row in study.categories]
    report.table(
        "table3-regions",
        "Table III. Area under the ROC curve for regions",
        ["Subtlety", "Regions", f"CAD ({_named(study.cad)})", *result["readers"]],
        [
            [_category(row), SCOPE_NAMES[scope], _area(result["regions"][study.cad][scope][row])]
            + [reader_area(reader, scope, row) for reader in result["readers"]]
            for scope, row in cells
        ],
        "A reader differs from the CAD at 5% (*) or 1% (**) by Hanley and McNeil's test." * bool(result["readers"]),
    )
    report.table(
        "comparisons",
        "Differences in area for regions",
        ["Comparison", "Regions", "Subtlety", "Difference", "Hanley-McNeil p", "DeLong p"],
        [
            [
                f"{_named(rater)} - {_named(against)}",
                SCOPE_NAMES[scope],
                _category(row),
                Measure(found["difference"], found["interval"]),
                found["hanley_mcneil_p"],
                found["delong_p"],
            ]
            for (rater, against), own in tests.items()
            for scope, row in cells
            if (found := own[scope][row])["difference"] is not None and (row == ALL or rater in result["readers"])
        ],
        "Both tests take a patient's regions as independent, so trust the interval first. No p is corrected for "
        "multiple testing.",
    )


def _add_plots(report: StudyReport, study: RadiographStudy, result: Mapping[str, Any]) -> None:
    by_subtlety = {_category(name): study.pixel_roc(study.cad, grades) for name, grades in study.categories.items()}
    by_classifier = {_named(name): study.pixel_roc(name, study.categories[ALL]) for name in study.scores}
    report.plots(
        "figure4-pixel-roc",
        "Figure 4. ROC curves for pixels",
        [
            partial(draw_roc, curves=by_subtlety, title=f"{_named(study.cad)}, by subtlety"),
            partial(draw_roc, curves=by_classifier, title="All categories, by classifier"),
        ],
    )
    raters = {f"CAD ({_named(study.cad)})": study.region_scores(study.cad)} | study.reader_grades
    report.plots(
        "region-roc",
        "ROC curves for regions",
        [
            partial(draw_roc, curves={name: study.region_roc(own, scope) for name, own in raters.items()}, title=title)
            for scope, title in SCOPE_NAMES.items()
        ],
    )
    calibrations = {_named(name): found for name, found in result["calibration"].items()}
    report.plots(
        "calibration",
        "Calibration",
        [partial(draw_calibration, calibrations=calibrations, title="The probability map")],
        "A dot's area shows how many pixels it holds. The paper's method trains on equal numbers of normal and "
        "abnormal pixels, so it overstates disease where that is rarer.",
    )


def _write_scores(study: RadiographStudy, folds: Sequence[int] | None, folder: Path) -> None:
    """The numbers behind the plots."""
    curves = [
        [name, category, round(across, 5), round(up, 5)]
        for name in study.scores
        for category, grades in study.categories.items()
        if (roc := study.pixel_roc(name, grades)).has_both_classes
        for across, up in np.transpose(roc.curve()).tolist()
    ]
    write_table(
        ["classifier", "subtlety", "1_minus_specificity", "sensitivity"], curves, folder / "figure4-pixel-roc.csv"
    )
    images = [
        [case.name, case.patient, folds[n] + 1 if folds else None, "abnormal" if case.is_abnormal else "normal"]
        + [round(scores[n].image, 5) for scores in study.scores.values()]
        + [" ".join(case.cautions)]
        for n, case in enumerate(study.cases)
    ]
    write_table(["case", "patient", "fold", "reference", *study.scores, "cautions"], images, folder / "images.csv")
    raters = [*map(study.region_scores, study.scores), *study.reader_grades.values()]
    regions = [
        [study.cases[n].name, study.cases[n].patient, name, SUBTLETIES.get(grade, "normal")]
        + [round(float(own[row, region]), 5) if np.isfinite(own[row, region]) else None for own in raters]
        for row, n in enumerate(study.referenced)
        for region, (name, grade) in enumerate(zip(COLUMNS, study.region_reference[row].tolist(), strict=True))
        if grade != ABSENT
    ]
    header = ["case", "patient", "region", "reference", *study.scores, *study.reader_grades]
    write_table(header, regions, folder / "regions.csv")
