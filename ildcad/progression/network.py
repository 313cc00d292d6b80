"""The small perceptrons that turn a cell's evidence into a probability."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

BLOCK_ROWS = 8192


@dataclass(frozen=True)
class Network:
    """Rectified linear layers and a logistic output. ``arrays`` holds ``weights0``, ``bias0`` and so on."""

    arrays: Mapping[str, np.ndarray]

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        blocks = np.array_split(features, len(features) // BLOCK_ROWS + 1)
        return 0.5 + 0.5 * np.tanh(np.concatenate([self._log_odds(block) for block in blocks]) / 2)

    def _log_odds(self, values: np.ndarray) -> np.ndarray:
        for layer in range(len(self.arrays) // 2):
            values = np.maximum(values, 0) if layer else values
            values = values @ self.arrays[f"weights{layer}"] + self.arrays[f"bias{layer}"]
        return values[:, 0]
