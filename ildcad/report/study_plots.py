"""The plots that the studies' reports share. Each draws on axes that it is given."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ildcad.evaluation.roc import Roc

COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)  # Okabe and Ito's, safe for colour blindness


def _unit_square(axes: Axes, title: str, across: str, up: str) -> None:
    axes.plot((0, 1), (0, 1), ":", color="#999999", linewidth=0.7)
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), title=title, xlabel=across, ylabel=up)


def _colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def draw_roc(axes: Axes, curves: Mapping[str, Roc], title: str) -> None:
    _unit_square(axes, title, "1 - specificity", "Sensitivity")
    lines, labels = [], []
    for number, (name, roc) in enumerate(curves.items()):
        if roc.has_both_classes:
            across, up = roc.curve()
            lines += axes.plot(across, up, color=_colour(number), linewidth=1.2, marker="." if len(up) <= 6 else "")
            labels.append(f"{name} ({np.trapezoid(up, across):.2f})")
    axes.legend(lines, labels, loc="lower right")


def draw_calibration(axes: Axes, calibrations: Mapping[str, Mapping[str, Any]], title: str) -> None:
    _unit_square(axes, title, "Predicted probability", "Observed frequency")
    for number, (name, found) in enumerate(calibrations.items()):
        label, places = f"{name} (Brier {found['brier_score']:.2f})", (found["predicted"], found["observed"])
        axes.plot(*places, color=_colour(number), linewidth=1, label=label)
        axes.scatter(*places, 3 + 90 * np.divide(found["counts"], sum(found["counts"])), _colour(number), clip_on=False)
    axes.legend(loc="upper left")


def draw_contingency(axes: Axes, matrix: Sequence[Sequence[int]], classes: Sequence[str], rater: str) -> None:
    counts = np.array(matrix)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, str(count), ha="center", va="center", color=colour)
    names, middles = [name[0].upper() if name.isalpha() else name for name in classes], np.arange(len(classes)) + 0.5
    axes.set_xticks(middles, names)
    axes.set_yticks(middles, names)
    axes.set(ylim=(len(classes), 0), title=rater[:24], xlabel="Rater", ylabel="Reference")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
