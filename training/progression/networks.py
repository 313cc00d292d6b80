"""Fitting the networks of the maps to cells of known truth."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from ildcad.progression.evidence import Evidence
from ildcad.progression.model import NETWORKS
from ildcad.progression.network import Network
from training.progression.cases import Case
from training.progression.sources import DISEASED

HIDDEN_UNITS = (48, 24)
CELLS_PER_VOLUME, CELLS_PER_SECTION = 1000, 400
CHANGED_SHARE = 0.3
STEPS = 8000
PRIORS = {"volume": -1.0, "section": -0.5, "disease": 0.0}
"""Added to the log odds. Training sees more changed cells than a clinic does, where most pairs are stable.
Each was chosen on the pairs that are not scored."""
BATCH = 1024


@dataclass(frozen=True)
class Examples:
    patient: str
    network: str
    features: np.ndarray
    labels: np.ndarray


def draw_examples(case: Case, evidence: Evidence, rng: np.random.Generator) -> list[Examples]:
    """Cells at random, with more of the changed ones. Each is an example in both orders of the scans."""
    lung = case.lung[evidence.is_lung].clip(0.01)
    is_changed = case.changed[evidence.is_lung] / lung > 0.5
    count = CELLS_PER_SECTION if case.halfway.is_section else CELLS_PER_VOLUME
    odds = np.where(is_changed, np.clip(CHANGED_SHARE / max(is_changed.mean(), 1e-6), 0.4, 1.5), 1.0)
    rows = rng.choice(len(odds), count, p=odds / odds.sum())
    drawn = Evidence(
        evidence.is_lung,
        evidence.scans[:, rows],
        evidence.setting[rows],
        evidence.mismatch[rows],
        evidence.signed[rows],
    )
    features = np.vstack([drawn.of_change(case.direction), drawn.of_change(-case.direction)])
    labels = np.r_[is_changed[rows], np.zeros(count, bool)]
    examples = [Examples(case.patient, "section" if case.halfway.is_section else "volume", features, labels)]
    if case.patient not in DISEASED:
        labels = np.concatenate([share[evidence.is_lung][rows] / lung[rows] > 0.5 for share in case.diseased])
        examples.append(
            Examples(case.patient, "disease", np.vstack([drawn.of_disease(0), drawn.of_disease(1)]), labels)
        )
    return examples


def fit_network(examples: Sequence[Examples], prior: float) -> Network:
    features, labels = (
        np.vstack([each.features for each in examples]),
        np.concatenate([each.labels for each in examples]),
    )
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    deviation[deviation < 1e-4] = np.inf  # what never varied in training must have no effect later
    perceptron = MLPClassifier(HIDDEN_UNITS, alpha=0.05, batch_size=BATCH, warm_start=True, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, share in ((5e-3, 0.75), (7e-4, 0.25)):
            epochs = max(round(share * STEPS * BATCH / len(labels)), 1)
            perceptron.set_params(learning_rate_init=rate, max_iter=epochs).fit((features - mean) / deviation, labels)
    weights, biases = list(perceptron.coefs_), list(perceptron.intercepts_)
    weights[0] = weights[0] / deviation[:, None]
    biases[0] = biases[0] - mean @ weights[0]
    biases[-1] = biases[-1] + prior
    layers = (("weights", weights), ("bias", biases))
    return Network(
        {f"{name}{layer}": array.astype("f4") for name, arrays in layers for layer, array in enumerate(arrays)}
    )


def fit_networks(examples: Sequence[Examples]) -> dict[str, Network]:
    return {name: fit_network([each for each in examples if each.network == name], PRIORS[name]) for name in NETWORKS}
