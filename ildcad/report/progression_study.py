"""The tables, plots and report of the 2010 paper's study."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ildcad.evaluation.agreement import MISSING
from ildcad.evaluation.progression_study import NAMES, ProgressionStudy
from ildcad.io.hounsfield import LUNG_WINDOW_HU
from ildcad.io.tables import write_table
from ildcad.progression.verdicts import CLASSES, GRADES
from ildcad.report.agreement import add_agreement, measures
from ildcad.report.study_plots import draw_calibration
from ildcad.report.study_report import StudyReport

GALLERY = 8


def write_progression_study(study: ProgressionStudy, result: Mapping[str, Any], folder: Path) -> None:
    model, (first, second, _) = result["settings"].get("model"), study.chosen
    report = StudyReport("Estimating progression on serial CT", folder)
    method = f"The model {model} was tested as it is" if model else "Each patient was left out of training in turn"
    report.text(
        f"{result['cases']} pairs of sections of {result['patients']} patients. {method}. Strategy I is "
        f"{first.classifier} on the difference features; strategy II is {second.classifier} on "
        f"{second.dissimilarity} dissimilarities and then {first.classifier}; the local strategy counts the lung that "
        "the change map marks. The design follows Arzhaeva and others, Medical Physics 37 (2010)."
    )
    report.problems(result["cautions"], result["failures"])
    add_agreement(report, result, folder)
    report.table(
        "systems",
        "Classifiers and distances",
        ["Strategy", "Classifier", "Distance", "Accuracy", "Kappa"],
        [[own["strategy"], own["classifier"], own["dissimilarity"], *measures(own)] for own in result["systems"]],
        "The best of many rows is partly the luckiest. Table I holds the systems that were named beforehand.",
    )
    report.plots(
        "calibration",
        "Calibration",
        [partial(draw_calibration, calibrations=result["calibration"], title="The three classes, pooled")],
        "A dot's area shows how many probabilities it holds.",
    )
    report.pictures(
        "worst-errors",
        "The worst errors",
        [partial(_draw_error, study=study, index=index) for index in study.worst_errors(GALLERY)],
        "The baseline is on the left.",
        columns=2,
        height_mm=36,
    )
    report.save()
    _write_sections(study, folder / "sections.csv")


def _draw_error(axes: Axes, study: ProgressionStudy, index: int) -> None:
    section = study.sections[index]
    across_mm, down_mm = section.array("spacing_mm")
    pair = np.hstack([section.array("baseline"), section.array("followup")])
    axes.imshow(pair, "gray", clim=LUNG_WINDOW_HU, aspect=down_mm / across_mm, interpolation="none")
    calls = ", ".join(f"{system.strategy}: {study.calls[system][index].verdict}" for system in study.chosen)
    axes.set_title(f"{section.case[-40:]}: {GRADES[section.rated().grade + 3]}\n{calls}", fontsize=6.5, pad=2)
    axes.set_axis_off()


def _write_sections(study: ProgressionStudy, path: Path) -> None:
    """Its columns are those that ``ildcad agreement`` reads. The probabilities go beside it."""
    ratings, rows, probabilities = study.ratings, [], []
    for index, section in enumerate(study.sections):
        answers = [None if own[index] == MISSING else CLASSES[own[index]] for own in ratings.raters.values()]
        rows.append([section.case, section.listed.row.text("patient"), GRADES[section.rated().grade + 3], *answers])
        probabilities += [
            [section.case, NAMES[system.strategy], *np.round(study.calls[system][index].probabilities or (), 4)]
            for system in study.chosen
        ]
    write_table(["case", "patient", "reference", *ratings.raters], rows, path)
    write_table(["case", "system", *CLASSES], probabilities, path.with_name("probabilities.csv"))
