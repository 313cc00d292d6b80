"""Two-tailed tests of whether two raters' ROC areas on the same items differ.

Each takes raters x items scores of the positives and of the negatives, and treats the items as independent. It gives
None with fewer than two items of a class.
"""

import numpy as np
from scipy import special, stats


def _placements(positives: np.ndarray, negatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the negatives that each positive outranks, and of the positives that outrank each negative."""
    among_all = np.split(stats.rankdata(np.hstack([positives, negatives]), axis=1), [positives.shape[1]], axis=1)
    beaten = among_all[0] - stats.rankdata(positives, axis=1)
    beating = among_all[1] - stats.rankdata(negatives, axis=1)
    return beaten / negatives.shape[1], 1 - beating / positives.shape[1]


def _p_value(difference: float, variance: float) -> float | None:
    if variance < 1e-15:
        return 1.0 if abs(difference) < 1e-12 else None
    return float(2 * special.ndtr(-abs(difference) / np.sqrt(variance)))


def delong(positives: np.ndarray, negatives: np.ndarray) -> float | None:
    """DeLong, DeLong and Clarke-Pearson, Biometrics 44 (1988)."""
    if min(positives.shape[1], negatives.shape[1]) < 2:
        return None
    gaps = [first - second for first, second in _placements(positives, negatives)]
    return _p_value(gaps[0].mean(), sum(gap.var(ddof=1) / len(gap) for gap in gaps))


def standard_error(area: np.ndarray, positives: int, negatives: int) -> np.ndarray:
    """Hanley and McNeil, Radiology 143 (1982)."""
    q1, q2 = area / (2 - area), 2 * area**2 / (1 + area)
    spread = area * (1 - area) + (positives - 1) * (q1 - area**2) + (negatives - 1) * (q2 - area**2)
    return np.sqrt(np.maximum(spread, 0) / (positives * negatives))


def area_correlation(rating_correlation: float, area: float) -> float:
    """The correlation between two areas under the binormal model, which Hanley and McNeil give as a table."""
    separation = special.ndtri(np.clip(area, 0.025, 0.975))

    def covariance(correlation: float) -> float:
        """Between winning two comparisons that share one item. The bivariate normal is written with Owen's T."""
        slope = np.sqrt((2 - correlation) / (2 + correlation))
        return special.ndtr(separation) * special.ndtr(-separation) - 2 * special.owens_t(separation, slope)

    return float(covariance(rating_correlation) / covariance(1))


def hanley_mcneil(positives: np.ndarray, negatives: np.ndarray) -> float | None:
    """Hanley and McNeil, Radiology 148 (1983), with Kendall's tau since grades are ordinal."""
    if min(positives.shape[1], negatives.shape[1]) < 2:
        return None
    areas = _placements(positives, negatives)[0].mean(axis=1)
    first, second = standard_error(areas, positives.shape[1], negatives.shape[1])
    taus = np.nan_to_num([stats.kendalltau(*scores).statistic for scores in (positives, negatives)])
    correlation = area_correlation(taus.mean(), areas.mean())
    return _p_value(areas[0] - areas[1], first**2 + second**2 - 2 * correlation * first * second)
