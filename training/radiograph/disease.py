"""Train the default radiograph model and the shipped ``paper`` model, and cross-validate both on the same folds.

    python -m training.radiograph.disease DATA WORK

The network first learns from simulated disease and image labels, without any patient who is later scored. A
second stage varies the sharpness too, or it would take a soft image for a diseased one. It is then tuned once for each
fold, and once on everyone. Finished steps are kept in WORK.
"""

import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import StratifiedGroupKFold
from torch import Tensor
from torch.nn import functional as F

from ildcad.learning.classifiers import Classifier
from ildcad.radiograph.model import PRESETS, Model, Scoring, save_model
from ildcad.radiograph.network_features import GRID, SIZE, NetworkFeatures
from training.arguments import folders
from training.cards import card
from training.radiograph.augment import Random
from training.radiograph.catalogue import catalogue
from training.radiograph.disease_network import BothWays, DiseaseNetwork
from training.radiograph.disease_samples import FINDINGS, Crop, crop, sample
from training.radiograph.loop import exported, half_precision, optimise
from training.radiograph.networks import on_cpu
from training.radiograph.shadows import shadows
from training.radiograph.validation import calibrated, cross_validate, figures

FOLDS = 4
FIRST_STEPS, SECOND_STEPS, TUNING_STEPS = 1400, 420, 130
SCORE_SHARE = 0.03

Pool = tuple[list[Crop], int, bool]
"""Images, how many of them go into each batch, and whether they get simulated disease."""


def batch_loss(
    network: DiseaseNetwork, random: Random, pools: list[Pool], library: np.ndarray, is_varied: bool
) -> Tensor:
    """Cells are taught where they are known. An image's label teaches the cells that are most like it."""
    samples = [
        sample(random, pool[index], library if is_simulated else None, is_varied)
        for pool, count, is_simulated in pools
        for index in random.integers(len(pool), size=count)
    ]
    image, anatomy, target, weight, labels = (torch.from_numpy(np.array(part)) for part in zip(*samples, strict=True))
    with half_precision():
        features = network(image.contiguous(memory_format=torch.channels_last), anatomy)
    logits = network.logits(features.float())
    cells = F.binary_cross_entropy_with_logits(logits[:, 0], target, weight, reduction="sum") / weight.sum()
    in_lung = logits - 30 * (anatomy[:, :1] < 0.5)
    pooled = in_lung.flatten(2).topk(round(SCORE_SHARE * GRID**2 / 2)).values.mean(dim=2)
    images = F.binary_cross_entropy_with_logits(
        pooled, labels.nan_to_num(), labels.isfinite().float(), reduction="none"
    )
    return cells + 0.25 * images[:, 0].mean() + 0.4 * images[:, 1:].mean()


def kept(path: Path, train: Callable[[DiseaseNetwork], None]) -> DiseaseNetwork:
    network = on_cpu(DiseaseNetwork(1 + len(FINDINGS)))
    if not path.exists():
        train(network)
        torch.save(network.state_dict(), path)
    network.load_state_dict(torch.load(path))
    return network.eval()


def first_pools(crops: list[Crop]) -> list[Pool]:
    clear = [c for c in crops if c.is_clear]
    adults = [c for c in clear if c.entry.source == "nih"]
    nih = [c for c in crops if c.entry.source == "nih"]
    opaque = [c for c in nih if c.opacity > 0.5]
    others = [c for c in nih if np.isnan(c.opacity)] + 3 * [
        c for c in crops if c.entry.source != "nih" and c.opacity > 0.5
    ]
    return [
        (clear, 4, False),
        (adults, 3, True),
        (opaque + [c for c in opaque if c.opacity > 0.8], 3, False),
        (others, 2, False),
    ]


def second_pools(crops: list[Crop]) -> list[Pool]:
    clear, simulated, opaque, others = (pool for pool, _, _ in first_pools(crops))
    fibrosis = [c for c in crops if "Fibrosis" in c.entry.findings]
    return [
        (clear, 2, False),
        (simulated, 3, False),
        (simulated, 3, True),
        (opaque, 2, False),
        (others, 1, False),
        (fibrosis, 1, False),
    ]


def tuning_pools(crops: list[Crop]) -> list[Pool]:
    clear, simulated, opaque, others = (pool for pool, _, _ in first_pools(crops))
    outlined = [c for c in crops if c.entry.is_outlined]
    return [
        (clear + [c for c in clear if c.entry.view == "PA"], 4, False),
        (simulated, 2, True),
        (outlined + 3 * [c for c in outlined if c.opacity], 3, False),
        ([c for c in crops if "Fibrosis" in c.entry.findings], 2, False),
        (opaque + [c for c in others if c.opacity > 0.5], 1, False),
    ]


def as_model(network: DiseaseNetwork) -> Model:
    """The network up to its last layer gives the features, and that layer is the classifier."""
    onnx = exported(
        BothWays(network), {"image": torch.zeros(1, 1, SIZE, SIZE), "anatomy": torch.zeros(1, 5, GRID, GRID)}
    )
    weights, bias = network.logits.weight[0].detach().numpy().ravel(), network.logits.bias[0].item()
    arrays = {"classes": np.arange(2), "mean": np.zeros(len(weights)), "projection": np.eye(len(weights))}
    arrays |= {"weights": np.transpose([0 * weights, weights]), "bias": np.array([0, bias])}
    return Model("default", NetworkFeatures(onnx), Classifier("logistic", arrays), Scoring(SCORE_SHARE))


def is_scored(source: Crop) -> bool:
    """All that is outlined or matched, and an eighth of the clear images for the checks on bias."""
    entry = source.entry
    is_spare = source.is_clear and zlib.crc32(entry.patient.encode()) % 8 == 0
    return entry.curated or entry.is_outlined or is_spare


def main() -> None:
    data, work = folders(__doc__)
    torch.manual_seed(0)
    if not (work / "shadows.npy").exists():
        np.save(work / "shadows.npy", list(shadows(data, work)))
    library = np.load(work / "shadows.npy")
    entries = catalogue(data, work)
    crops = [source for entry in entries if (source := crop(entry, work / "crops"))]
    print("Left out:", sorted({e.name for e in entries} - {c.entry.name for c in crops}))
    tested = [source for source in crops if is_scored(source) or "Fibrosis" in source.entry.findings]

    def without(held_out: list[Crop]) -> list[Crop]:
        patients = {source.entry.patient for source in held_out}
        return [source for source in crops if source.entry.patient not in patients]

    def learn(network: DiseaseNetwork, pools: list[Pool], steps: int, rate: float, is_varied: bool = True) -> None:
        random = np.random.default_rng(steps)
        optimise(network, lambda: batch_loss(network, random, pools, library, is_varied), steps, rate, 0.15)

    first = kept(
        work / "disease-first.pt", lambda net: learn(net, first_pools(without(tested)), FIRST_STEPS, 2e-3, False)
    )

    def vary(network: DiseaseNetwork) -> None:
        network.load_state_dict(first.state_dict())
        learn(network, second_pools(without(list(filter(is_scored, crops)))), SECOND_STEPS, 1.2e-3)

    second = kept(work / "disease-second.pt", vary)

    def tuned(name: str, held_out: list[Crop]) -> Model:
        def tune(network: DiseaseNetwork) -> None:
            network.load_state_dict(second.state_dict())
            learn(network, tuning_pools(without(held_out)), TUNING_STEPS, 6e-4)

        return as_model(kept(work / f"disease-{name}.pt", tune))

    kinds = [4 * c.entry.curated + 2 * bool(c.layers[3].any()) + ("Fibrosis" in c.entry.findings) for c in tested]
    splits = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(
        kinds, kinds, [c.entry.patient for c in tested]
    )
    folds = [[tested[index] for index in indices] for _, indices in splits]
    models = [tuned(f"fold-{number}", fold) for number, fold in enumerate(folds)]
    results, paper_results, paper = cross_validate(folds, models, work)
    default, results = calibrated(tuned("all", []), results)
    table = figures(results, paper_results)
    print(table)
    for preset, model in (("default", default), ("paper", paper)):
        save_model(replace(model, name=preset, card=card(PRESETS[preset], table)), PRESETS[preset])


if __name__ == "__main__":
    main()
