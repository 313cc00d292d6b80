"""Dividing a cohort for cross-validation."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ildcad.errors import InputError

NOT_CROSS_VALIDATED = "A finished model was tested. The figures hold only if it was not trained on these patients."


def stratified_folds(patients: Sequence[str], strata: Sequence[int], count: int, seed: int = 0) -> list[int]:
    """Each image's fold, from 0. A patient stays whole, and each stratum is spread evenly (2007, section III.A).

    A patient's stratum is the lowest of their images'. The order of the images makes no difference.
    """
    sizes = Counter(patients)
    if len(sizes) < count:
        raise InputError(
            f"{count} folds need {count} patients, and there are {len(sizes)}. Add cases or lower --folds."
        )
    stratum = dict(sorted(zip(patients, strata, strict=True), reverse=True))
    shuffled = np.random.default_rng(seed).permutation(sorted(sizes)).tolist()
    loads, folds = np.zeros((count, max(strata) + 1)), {}
    for patient in sorted(shuffled, key=lambda patient: (stratum[patient], -sizes[patient])):
        folds[patient] = int(np.lexsort((loads.sum(axis=1), loads[:, stratum[patient]]))[0])
        loads[folds[patient], stratum[patient]] += sizes[patient]
    return [folds[patient] for patient in patients]
