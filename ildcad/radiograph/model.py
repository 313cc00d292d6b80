"""A radiograph model: features, a classifier, and a rule for the image's score."""

from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ildcad.errors import InputError
from ildcad.io.images import require_existing
from ildcad.io.models import SHIPPED, ModelFile, prefixed, read_model, unprefixed, write_model
from ildcad.learning.classifiers import Classifier
from ildcad.learning.network import Network
from ildcad.radiograph.network_features import NetworkFeatures
from ildcad.radiograph.samples import Features, Samples

PRESETS = {"default": SHIPPED / "radiograph.npz", "paper": SHIPPED / "radiograph-paper.npz"}


@dataclass(frozen=True)
class Scoring:
    """The image's score is the mean posterior of the most abnormal ``share`` of the lungs, on a calibrated scale."""

    share: float = 1.0
    slope: float = 1.0
    intercept: float = 0.0

    def score(self, posteriors: np.ndarray) -> float:
        highest = np.sort(posteriors)[-max(1, round(self.share * len(posteriors))) :]
        mean = np.clip(highest.mean(), 1e-9, 1 - 1e-9)
        return float(0.5 + 0.5 * np.tanh((self.slope * np.log(mean / (1 - mean)) + self.intercept) / 2))


@dataclass(frozen=True)
class Model:
    name: str
    features: Features
    classifier: Classifier
    scoring: Scoring = field(default_factory=Scoring)
    card: str = ""

    def posteriors(self, samples: Samples) -> np.ndarray:
        """Each sample's probability of being abnormal."""
        return self.classifier.posteriors(samples.features)[:, 1]

    @property
    def settings(self) -> dict[str, Any]:
        features = {name: value for name, value in vars(self.features).items() if name != "network"}
        return {
            "name": self.name,
            "features": features,
            "classifier": self.classifier.name,
            "scoring": asdict(self.scoring),
        }


def save_model(model: Model, path: Path) -> None:
    arrays = prefixed("classifier", model.classifier.arrays)
    if isinstance(model.features, NetworkFeatures):
        arrays["onnx"] = model.features.network.onnx
    write_model(ModelFile("radiograph", model.card, model.settings, arrays), path)


def load_model(path: Path | None = None, preset: str = "default") -> Model:
    """The model in a file or, without one, the shipped model of a preset."""
    path = path or PRESETS[preset]
    require_existing(path)
    return _load(path.resolve(), path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _load(path: Path, modified: int) -> Model:
    file = read_model(path, "radiograph")
    settings = file.settings
    try:
        features: Features
        if "onnx" in file.arrays:
            features = NetworkFeatures(Network(file.arrays["onnx"]), **settings["features"])
        else:
            from ildcad.radiograph.texture_features import TextureFeatures  # numba is slow to import

            features = TextureFeatures(**settings["features"] | {"scales_mm": tuple(settings["features"]["scales_mm"])})
        classifier = Classifier(settings["classifier"], unprefixed("classifier", file.arrays))
        classifier.posteriors(np.zeros((1, features.count), np.float32))  # fails here if the parts do not fit
        return Model(settings["name"], features, classifier, Scoring(**settings["scoring"]), file.card)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is an incomplete model. Train it again.") from error
