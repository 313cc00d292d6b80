"""Tables I to III of the 2010 paper, for any raters."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ildcad.report.study_plots import draw_contingency
from ildcad.report.study_report import Measure, StudyReport, write_measures

INTERVALS = "In brackets: 95% intervals from resampling patients."


def measures(found: Mapping[str, Any]) -> list[Measure]:
    return [Measure(found[name], found[f"{name}_interval"], digits=3) for name in ("accuracy", "kappa")]


def add_agreement(report: StudyReport, result: Mapping[str, Any], folder: Path) -> None:
    raters, classes = result["raters"], result["classes"]
    report.table(
        "table1-performance",
        "Table I. Agreement with the reference standard",
        ["Rater", "Cases", "Accuracy", "Kappa"],
        [[name, found["cases"], *measures(found)] for name, found in raters.items()],
        f"Kappa is linearly weighted. {INTERVALS}",
    )
    write_measures(
        ["Rater", "Reference", *classes],
        [[name, classes[n], *row] for name, found in raters.items() for n, row in enumerate(found["contingency"])],
        folder / "table2-contingency.csv",
    )
    report.plots(
        "table2-contingency",
        "Table II. Contingency matrices",
        [
            partial(draw_contingency, matrix=own["contingency"], classes=classes, rater=name)
            for name, own in raters.items()
        ],
        f"Classes: {', '.join(classes)}. The shade is the share of the row.",
        columns=4 if len(classes) <= 5 else 2,
    )
    report.table(
        "table3-between-raters",
        "Table III. Agreement between raters",
        ["Rater", "Other rater", "Cases", "Accuracy", "Kappa"],
        [[*found["raters"], found["cases"], *measures(found)] for found in result["between_raters"]],
    )
    report.table(
        "errors-by-size",
        "Errors by the size of the change",
        ["Rater", "Change", "Cases", "Errors", "Opposite direction"],
        [
            [name, size, *counts.values()]
            for name, found in raters.items()
            for size, counts in found.get("errors_by_size", {}).items()
        ],
    )


def write_agreement(result: Mapping[str, Any], folder: Path) -> None:
    report = StudyReport("Agreement of raters", folder)
    report.text(f"{result['cases']} cases of {result['patients']} patients.")
    report.problems(result["cautions"])
    add_agreement(report, result, folder)
    report.save()
