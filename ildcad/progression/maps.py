"""Where the lung got worse or better, and where each scan shows disease."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ildcad.progression.evidence import Evidence
from ildcad.progression.halfway import CELL_PIXELS, HalfwayPair
from ildcad.progression.network import Network
from ildcad.separable import smoothed
from ildcad.threads import map_threads

SMOOTHING_MM = (2.0, 1.6, 1.6)
MARKED_ABOVE = 0.5
PLAIN_GAIN = 0.4
"""Lung that turns solid, or clears, has plainly changed. The network saw little of that, and may get it backwards."""


@dataclass(frozen=True)
class Maps:
    """Arrays of half-way cells. They reach a little past the lungs, so that they can be interpolated at the pleura."""

    change: np.ndarray
    """The probability of worse minus that of better."""
    disease: tuple[np.ndarray, np.ndarray]
    """The probability of disease in the baseline and the follow-up."""


def draw_maps(halfway: HalfwayPair, evidence: Evidence, networks: Mapping[str, Network]) -> Maps:
    change, disease = networks["section" if halfway.is_section else "volume"], networks["disease"]
    worse, better = map_threads(lambda direction: change.probabilities(evidence.of_change(direction)), (1, -1))
    sigmas = np.array(SMOOTHING_MM) / (halfway.spacing_mm * CELL_PIXELS)
    support = smoothed(evidence.is_lung, sigmas) + np.float32(1e-6)

    def spread(values: np.ndarray) -> np.ndarray:
        cells = np.zeros(evidence.is_lung.shape, np.float32)
        cells[evidence.is_lung] = values
        return smoothed(cells, sigmas) / support

    first, second = map_threads(lambda scan: spread(disease.probabilities(evidence.of_disease(scan))), (0, 1))
    gained = evidence.tissue_gained()
    is_plain = (np.abs(gained) > PLAIN_GAIN) & (not halfway.is_section)
    net = spread(np.where(is_plain, np.sign(gained), worse - better))
    # Faint disease shows more surely against the other scan than alone.
    return Maps(net, (np.maximum(first, -net), np.maximum(second, net)))
