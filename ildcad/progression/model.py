"""A progression model: the networks behind the maps, and the three ways to call a section."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ildcad.errors import InputError
from ildcad.io.models import SHIPPED, ModelFile, prefixed, read_model, unprefixed, write_model
from ildcad.learning.classifiers import Classifier
from ildcad.progression.network import Network
from ildcad.progression.section_features import SectionFeatures, texture_dissimilarities
from ildcad.progression.settings import TrainingSettings
from ildcad.progression.verdicts import Call, PointsRule

KIND = "progression"
DEFAULT_MODEL = SHIPPED / "progression.npz"
NETWORKS = ("volume", "section", "disease")
"""Change between two volumes, change between two single sections, and disease in one scan."""


@dataclass(frozen=True)
class Strategies:
    """The classifiers of 2010, section III.F."""

    three_way: Classifier
    changed: Classifier
    direction: Classifier
    ranges: np.ndarray
    """2 x 96: each texture feature's least and greatest value in training."""


@dataclass(frozen=True)
class ProgressionModel:
    networks: Mapping[str, Network]
    rule: PointsRule
    strategies: Strategies
    settings: TrainingSettings
    trained_on: str
    """Completes "The model was trained on ..."."""
    card: str = ""
    name: str = ""

    def call(self, features: SectionFeatures, strategy: str) -> Call:
        if strategy == "local":
            return self.rule.call(features.change_points)
        if strategy == "I":
            probabilities = self.strategies.three_way.posteriors(features.difference[None])[0]
            return Call.of(int(probabilities.argmax()) - 1, probabilities)
        distances = texture_dissimilarities(features, self.strategies.ranges, self.settings.dissimilarity)
        [change] = self.strategies.changed.posteriors(distances[None])
        [direction] = self.strategies.direction.posteriors(features.difference[None])
        return Call.in_two_steps(change, direction)


def save_model(model: ProgressionModel, path: Path) -> None:
    arrays = {"ranges": model.strategies.ranges}
    for name, network in model.networks.items():
        arrays |= prefixed(name, network.arrays)
    for name in ("three_way", "changed", "direction"):
        arrays |= prefixed(name, getattr(model.strategies, name).arrays)
    settings = {"training": asdict(model.settings), "rule": asdict(model.rule), "trained_on": model.trained_on}
    write_model(ModelFile(KIND, model.card, settings, arrays), path)


def load_model(path: Path | None = None) -> ProgressionModel:
    """A model file, or else the shipped model."""
    path = path or DEFAULT_MODEL
    file = read_model(path, KIND)
    try:
        settings = TrainingSettings(**file.settings["training"])
        strategies = Strategies(
            Classifier(settings.classifier, unprefixed("three_way", file.arrays)),
            Classifier(settings.change_classifier, unprefixed("changed", file.arrays)),
            Classifier(settings.classifier, unprefixed("direction", file.arrays)),
            file.arrays["ranges"],
        )
        networks = {name: Network(unprefixed(name, file.arrays)) for name in NETWORKS}
        rule, trained_on = PointsRule(**file.settings["rule"]), file.settings["trained_on"]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path.name} is an incomplete model. Make it again with `ildcad train`.") from error
    return ProgressionModel(networks, rule, strategies, settings, trained_on, file.card, path.name)
