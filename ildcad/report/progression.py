"""The PDF report of a comparison."""

import re
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np

from ildcad.io.output import written_whole
from ildcad.progression.comparison import Comparison
from ildcad.report import progression_views as views
from ildcad.report.page import AMBER, GREY, INK, MARGIN_MM, TEXT_WIDTH_MM, Document, Page
from ildcad.report.progression_views import VERDICT_COLOURS

STYLE: dict[Any, Any] = {"font.size": 7, "text.color": INK, "axes.linewidth": 0.5, "pdf.compression": 1}
PANELS = ("Baseline", "Follow-up", f"Difference (\N{PLUS-MINUS SIGN}{views.DIFFERENCE_HU} HU)", "Change map")
SECTION_MM = 36
MEASURES = {
    "volume_ml": ("Volume (ml)", 0),
    "mean_hu": ("Mean (HU)", 0),
    "skewness": ("Skewness", 2),
    "kurtosis": ("Kurtosis - 3", 1),
    "high_attenuation_percent": ("-600 to -250 HU (%)", 1),
    "low_attenuation_percent": ("Below -950 HU (%)", 1),
    "disease_extent_percent": ("Disease extent (%)", 1),
}


def write_report(comparison: Comparison, summary: dict[str, Any], names: tuple[str, str], path: Path) -> None:
    """``summary`` is the comparison's own, and ``names`` label its two scans."""
    with matplotlib.rc_context(STYLE):
        document = Document("Serial CT comparison")
        _headline(document.page_with(), comparison, summary, names)
        _zones(document.page_with(40), summary)
        _sections(document.page_with(20 + (SECTION_MM + 7) * len(comparison.sections)), comparison, summary)
        _change_map(document.page_with(115), comparison, summary)
        _measures(document.page_with(22 + 6.3 * len(summary["measures"])), summary)
        document.save(path)


def write_picture(comparison: Comparison, path: Path) -> None:
    """The report's sections alone, as a PNG."""
    with matplotlib.rc_context(STYLE), written_whole(path) as scratch:
        page = Page(2 * MARGIN_MM + 20 + (SECTION_MM + 7) * len(comparison.sections))
        _sections(page, comparison, comparison.summary())
        page.figure.savefig(scratch, dpi=170)


def _number(value: float | None, digits: int = 1, sign: str = "") -> str:
    return "\N{EN DASH}" if value is None else f"{value:{sign}z.{digits}f}"


def _probability(finding: dict[str, Any]) -> str:
    if not finding["probabilities"]:
        return _number(None)
    probability = finding["probabilities"][finding["verdict"]]
    return "> 0.99" if probability > 0.99 else f"{probability:.2f}"


def _headline(page: Page, comparison: Comparison, summary: dict[str, Any], names: tuple[str, str]) -> None:
    page.paragraph("Interstitial lung disease: serial CT comparison", 10, 2, color=GREY)
    verdict = summary["verdict"].capitalize() + (", mixed" if summary["mixed"] else "")
    page.paragraph(verdict, 22, 0, weight="bold", color=VERDICT_COLOURS[summary["verdict"]])
    if summary["probabilities"]:
        page.paragraph(
            f"{summary['worse_percent']:.1f}% of the lung is worse and {summary['better_percent']:.1f}% is better: "
            f"a net change of {summary['change_points']:+z.1f} points. Probability {_probability(summary)}.",
            9,
            2,
        )
    for role, name, scan in zip(PANELS, names, comparison.pair.scans, strict=False):
        date = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", scan.identity.study_date)
        voxel = " x ".join(f"{step:.3g}" for step in scan.image.GetSpacing()) + " mm"
        page.paragraph(f"{role}: {', '.join(filter(None, (name[:120], date[:20], scan.kernel[:20], voxel)))}", 8, 0)
    strategy = summary["settings"]["strategy"]
    page.paragraph(f"Strategy: {strategy}. The model was trained on {summary['model']['trained_on']}.")
    if summary["cautions"]:
        page.heading("Cautions")
    for caution in summary["cautions"]:
        page.paragraph(f"\N{BULLET} {caution}", after_mm=0.3, color=AMBER)


def _zones(page: Page, summary: dict[str, Any]) -> None:
    page.heading("Zones, from the change map")
    edges = (52, 74, 96, 116, 136, 156, TEXT_WIDTH_MM)
    header = (
        "",
        "Verdict",
        "Probability",
        "Net (points)",
        "Worse (%)",
        "Better (%)",
        "Volume (%)",
        "Volume share (%)",
    )
    page.row(header, edges, 7, color=GREY)
    for lung in summary["lungs"]:
        zones = [zone for zone in summary["zones"] if zone["side"] == lung["side"]]
        for finding in [lung, *(zones if len(zones) > 1 else ())]:
            cells = (
                f"{lung['side'].capitalize()} lung" if finding is lung else f"    {finding['level']}",
                finding["verdict"] + (", mixed" if finding.get("mixed") else ""),
                _probability(finding),
                _number(finding["change_points"], sign="+"),
                *(_number(finding[key]) for key in ("worse_percent", "better_percent")),
                *(
                    "" if finding is lung else _number(finding[key], 0, "+")
                    for key in ("volume_change_percent", "regional_volume_change_percent")
                ),
            )
            weight = "bold" if finding is lung else "normal"
            page.row(cells, edges, color=VERDICT_COLOURS[finding["verdict"]], weight=weight)


def _sections(page: Page, comparison: Comparison, summary: dict[str, Any]) -> None:
    page.heading("Sections")
    page.paragraph(
        "Both scans are warped half way. Orange is denser or worse; blue is clearer or better.", 7, color=GREY
    )
    for number, title in enumerate(PANELS):
        page.put(title, (number + 0.5) * TEXT_WIDTH_MM / len(PANELS), ha="center", color=GREY)
    page.top_mm += 4.5
    for section, finding in zip(comparison.sections, summary["sections"], strict=True):
        text = f"{section.level.capitalize()}, z = {section.z_mm:z.0f} mm: {finding['verdict']}"
        page.put(text, weight="bold", color=VERDICT_COLOURS[finding["verdict"]])
        details = f"alignment {finding['alignment']:.2f}"
        if finding["probabilities"]:
            details = f"{finding['change_points']:+z.1f} points, probability {_probability(finding)}, {details}"
        page.row(["", details], [TEXT_WIDTH_MM], color=GREY)
        views.draw_section(page.panels(len(PANELS), SECTION_MM), comparison, section)
        page.top_mm += 1.5


def _change_map(page: Page, comparison: Comparison, summary: dict[str, Any]) -> None:
    if comparison.pair.halfway.is_section:
        page.heading("Difference")
        views.draw_histograms(page.panels(2, 45, 8, 11)[0], summary)
        page.figure.axes[-1].remove()
        return
    page.heading("Change map")
    caption = "Coronal planes from front to back, then the mean through the lung. The patient's right is on the left."
    page.paragraph(caption, 7, color=GREY)
    *planes, projection = page.panels(4, 46)
    for axes, depth in zip(planes, (0.3, 0.55, 0.8), strict=True):
        views.draw_coronal(axes, comparison, depth)
    views.draw_projection(projection, comparison)
    page.top_mm += 3
    profile, histograms = page.panels(2, 66, 8, 12)
    views.draw_profile(profile, summary)
    views.draw_histograms(histograms, summary)


def _measures(page: Page, summary: dict[str, Any]) -> None:
    page.heading("Measures")
    caption = "Baseline, follow-up and the change. Only disease extent is corrected for breath and kernel."
    page.paragraph(caption, 7, color=GREY)
    edges = np.linspace(39, TEXT_WIDTH_MM, len(MEASURES)).tolist()
    page.row(["", *(title for title, _ in MEASURES.values())], edges, 6.3, color=GREY)
    for row in summary["measures"]:
        page.top_mm += 0.8
        weight = "bold" if "lung" in row["region"] else "normal"
        values = [
            " \N{RIGHTWARDS ARROW} ".join(_number(row[scan][key], digits) for scan in ("baseline", "followup"))
            for key, (_, digits) in MEASURES.items()
        ]
        page.put(row["region"].capitalize(), size=7, weight=weight)
        page.row(["", *values], edges, 7)
        changes = (_number(row["change"][key], digits, "+") for key, (_, digits) in MEASURES.items())
        page.row(["", *changes], edges, 6.3, color=GREY)
