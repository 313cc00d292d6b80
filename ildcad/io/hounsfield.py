"""Hounsfield units: their range, and telling whether an image is in them."""

import numpy as np

from ildcad.errors import InputError

AIR_HU = -1024
"""The floor of every scan. Padding outside the field of view is raised to it."""
LUNG_WINDOW_HU = (-1350, 150)


def to_int16(values: np.ndarray) -> np.ndarray:
    """A C-ordered copy in whole HU, with padding and NaN as air."""
    result = np.empty(values.shape, np.int16)
    for target, part in zip(result, values, strict=True) if values.ndim == 3 else [(result, values)]:
        whole = np.rint(np.fmax(part, AIR_HU)) if part.dtype.kind == "f" else part
        np.clip(whole, AIR_HU, 32767, out=target, casting="unsafe")
    return result


def without_padding(values: np.ndarray, low_hu: int, high_hu: int) -> np.ndarray:
    """Turn padding into air, in place. Tissue may share its value, so only the runs from each row's ends count."""
    for section in values.reshape(-1, *values.shape[-2:]):
        is_padding = (section >= low_hu) & (section <= high_hu)
        for way in (1, -1):
            section[:, ::way][np.logical_and.accumulate(is_padding[:, ::way], axis=1)] = AIR_HU
    return values


def refuse_unless_hounsfield(values: np.ndarray, name: str) -> None:
    """A chest in HU holds both aerated tissue and tissue near water, and little dense bone."""
    sample = np.fmax(values.ravel()[:: values.size // 200_000 | 1], np.float32(AIR_HU))

    def share(low: int, high: int) -> float:
        return float(np.mean((sample >= low) & (sample <= high)))

    if sample.min() == sample.max():
        raise InputError(f"{name} is blank. Check the export.")
    if share(850, 1200) > max(0.1, share(-990, -400)):
        cause = "its values seem to be offset by 1024, with no rescale intercept"
    elif share(0, 255) == 1:
        cause = "it holds 8-bit or normalised grey levels"
    elif share(AIR_HU, -400) < 0.005 or share(-200, 300) < 0.01:
        cause = "air should be near -1000 and soft tissue near 0"
    else:
        return
    raise InputError(f"{name} is not a CT in Hounsfield units: {cause}. Export the original CT series, unwindowed.")
