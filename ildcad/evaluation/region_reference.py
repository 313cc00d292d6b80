"""The reference standard of the eight regions (2007, section III.E)."""

import numpy as np

from ildcad.radiograph.regions import REGIONS

ABSENT = -1
ABNORMAL_PERCENT = 10
GRADE_COUNT = 6  # normal, four subtleties, and ungraded


def region_grades(regions: np.ndarray, grades: np.ndarray) -> np.ndarray:
    """0 where under a tenth of a region is outlined, else its commonest subtlety; ``ABSENT`` where there is no lung."""
    inside = regions > 0
    cells = (regions[inside].astype(np.intp) - 1) * GRADE_COUNT + grades[inside]
    counts = np.bincount(cells, minlength=len(REGIONS) * GRADE_COUNT).reshape(-1, GRADE_COUNT)
    areas, outlined = counts.sum(axis=1), counts[:, 1:]
    is_abnormal = 100 * outlined.sum(axis=1) >= ABNORMAL_PERCENT * areas
    return np.where(areas > 0, is_abnormal * (outlined.argmax(axis=1) + 1), ABSENT)
