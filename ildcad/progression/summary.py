"""A comparison as plain data: the content of ``result.json``."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

import ildcad
from ildcad.progression.fusion import WHOLE_SECTION, Tally, Zone, fuse
from ildcad.progression.settings import LEVELS, SIDES
from ildcad.progression.verdicts import CLASSES, Call

if TYPE_CHECKING:
    from ildcad.progression.comparison import Comparison, Section

FORMAT_VERSION = 1
HISTOGRAM_EDGES_HU = np.arange(-410, 411, 20)


def summarise(comparison: "Comparison") -> dict[str, Any]:
    overall, analysis, model = comparison.overall, comparison.analysis, comparison.model
    lungs = {
        side: fuse([(zone.call, zone.tally) for zone in analysis.zones if zone.side == side], model.rule)
        for side in dict.fromkeys(zone.side for zone in analysis.zones)
    }
    return {
        "format": FORMAT_VERSION,
        **_finding(overall.call, overall.tally),
        "mixed": overall.is_mixed,
        "cautions": analysis.cautions,
        "sections": [_section(comparison, section) for section in comparison.sections],
        "zones": [_zone(comparison, zone) for zone in analysis.zones],
        "lungs": [
            {"side": side, **_finding(lung.call, lung.tally), "mixed": lung.is_mixed} for side, lung in lungs.items()
        ],
        "measures": _measures(comparison),
        "profile": _profile(comparison),
        "settings": asdict(comparison.settings),
        "model": {"name": model.name, "trained_on": model.trained_on},
        "version": ildcad.__version__,
        "notice": ildcad.RESEARCH_USE,
    }


def _rounded(value: float, digits: int = 2) -> float:
    return round(float(value), digits) + 0.0


def _finding(call: Call, tally: Tally) -> dict[str, Any]:
    amounts = {
        "change_points": tally.worse - tally.better,
        "worse_percent": tally.worse,
        "better_percent": tally.better,
    }
    return {
        "verdict": call.verdict,
        "probabilities": call.probabilities and dict(zip(CLASSES, call.probabilities, strict=True)),
        **{name: call.probabilities and _rounded(tally.percent(amount)) for name, amount in amounts.items()},
    }


def _section(comparison: "Comparison", section: "Section") -> dict[str, Any]:
    difference = section.images.difference[section.images.lungs > 0]
    counts, _ = np.histogram(difference.clip(*HISTOGRAM_EDGES_HU[[0, -1]]), HISTOGRAM_EDGES_HU)
    return {
        "level": section.level,
        "z_mm": _rounded(section.z_mm),
        **_finding(section.call, section.tally),
        "alignment": 0.0 if section.index is None else _rounded(comparison.pair.alignment[section.index]),
        "histogram": {
            "edges_hu": HISTOGRAM_EDGES_HU.tolist(),
            "fractions": (counts / max(len(difference), 1)).round(5).tolist(),
        },
    }


def _zone(comparison: "Comparison", zone: Zone) -> dict[str, Any]:
    pair, side = comparison.pair, SIDES.index(zone.side)
    area = pair.halfway.whole_area[zone.sections, side]
    z_mm = pair.baseline_z_mm[zone.sections[area > 0]] if area.any() else pair.baseline_z_mm
    level = 0 if zone.level == WHOLE_SECTION else LEVELS.index(zone.level)
    before, after = (each.counts.sum(axis=(2, 3)) * each.grid.voxel_ml for each in comparison.analysis.measured)
    ratio = after[side, level] / before[side, level] if before[side, level] and not pair.halfway.is_section else None
    return {
        "side": zone.side,
        "level": zone.level,
        "z_mm": _rounded(np.average(z_mm, weights=area[area > 0] if area.any() else None)),
        "z_range_mm": [_rounded(z_mm.min()), _rounded(z_mm.max())],
        **_finding(zone.call, zone.tally),
        "volume_change_percent": _rounded(100 * (ratio - 1)) if ratio else None,
        "regional_volume_change_percent": _rounded(100 * (ratio * before.sum() / after.sum() - 1)) if ratio else None,
    }


def _measures(comparison: "Comparison") -> list[dict[str, Any]]:
    everything, is_section = slice(None), comparison.pair.halfway.is_section
    regions: dict[str, tuple[int | slice, int | slice]] = {"both lungs": (everything, everything)}
    for number, side in enumerate(SIDES):
        regions[f"{side} lung"] = (number, everything)
        regions |= {f"{side} {name}": (number, level) for level, name in enumerate(() if is_section else LEVELS)}
    rows = []
    for region, where in regions.items():
        before, after = (each.measures(*where) for each in comparison.analysis.measured)
        if before and after:
            columns = {
                "baseline": before,
                "followup": after,
                "change": {key: after[key] - before[key] for key in after},
            }
            rows.append({"region": region} | {name: _row(values, is_section) for name, values in columns.items()})
    return rows


def _row(values: dict[str, float], is_section: bool) -> dict[str, float | None]:
    """A section's volume would only echo its thickness."""
    return {key: None if is_section and key == "volume_ml" else _rounded(value) for key, value in values.items()}


def _profile(comparison: "Comparison") -> list[dict[str, Any]]:
    pair, rows = comparison.pair, []
    for index in np.flatnonzero(pair.halfway.whole_area.any(axis=1))[::-1]:
        tally = sum(comparison.analysis.tallies[index], Tally())
        call = comparison.model.rule.call(tally.change_points) if comparison.analysis.is_assessable[index] else Call()
        finding = {key: value for key, value in _finding(call, tally).items() if key != "probabilities"}
        rows.append({"z_mm": _rounded(pair.baseline_z_mm[index]), **finding})
    return rows
