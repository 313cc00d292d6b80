"""Train the lung-field network.

    python -m training.radiograph.lung_fields DATA WORK

A teacher learns from the public masks, and labels the images that have none. The shipped network learns from both,
under heavy augmentation and simulated dense disease.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor
from torch.nn import functional as F

from ildcad.io.models import SHIPPED, ModelFile, write_model
from ildcad.learning.network import Network
from ildcad.radiograph.framing import resized
from ildcad.radiograph.lung_fields import SIZE, exposed_box, look, one_piece
from ildcad.simulation.projection import ConeBeam, centre_of, simulated_radiograph
from training.arguments import folders
from training.cards import card
from training.radiograph.augment import Random
from training.radiograph.catalogue import catalogue
from training.radiograph.loop import exported, half_precision, optimise
from training.radiograph.lung_samples import STORED, Chest, chest_sample, masked_chest, other_sample
from training.radiograph.networks import LungFieldNetwork, on_cpu
from training.scans import training_scans

TEACHER_STEPS, STUDENT_STEPS = 600, 2000
MIN_AGREEMENT = 0.95  # Dice between the teacher's looks at two framings
MODEL = SHIPPED / "lung-fields.npz"

Pool = tuple[list[Chest], int]
"""Chests, and how many of them go into each batch."""


def batch_loss(network: LungFieldNetwork, random: Random, pools: list[Pool], others: list[np.ndarray]) -> Tensor:
    chests = [pool[index] for pool, count in pools for index in random.integers(len(pool), size=count)]
    samples = [chest_sample(random, chest) for chest in chests]
    samples += [other_sample(random, chests[index], others) for index in random.integers(len(chests), size=2)]
    layers, views = (torch.from_numpy(np.array(part)) for part in zip(*samples, strict=True))
    with half_precision():
        maps, view = network(layers[:, :1].contiguous(memory_format=torch.channels_last))
    maps = F.interpolate(maps[: len(chests)].float().contiguous(), scale_factor=2.0, mode="bilinear")
    right, left, covered, known = F.avg_pool2d(layers[: len(chests), 1:], 2).unbind(1)
    lungs = torch.stack([(1 - right - left).clamp(min=0), right, left], dim=1)
    cover = F.binary_cross_entropy_with_logits(maps[:, 3], covered, known, reduction="sum") / known.sum()
    view_loss = F.binary_cross_entropy_with_logits(view.float(), views.nan_to_num(), views.isfinite().float())
    return F.cross_entropy(maps[:, :3], lungs) + 0.5 * cover + 0.15 * view_loss


def trained(network: LungFieldNetwork, pools: list[Pool], others: list[np.ndarray], steps: int) -> Network:
    random = np.random.default_rng(steps)
    optimise(on_cpu(network), lambda: batch_loss(network, random, pools, others), steps, 3e-3, 0.2)
    return exported(network, {"image": torch.zeros(1, 1, SIZE, SIZE)})


def taught(teacher: Network, pixels: np.ndarray, view: str, public: Chest | None = None) -> Chest | None:
    """An image with the teacher's labels, or None where it wavers. A ``public`` mask gains only the heart's border."""
    pixels = resized(pixels, STORED)
    first = look(teacher, pixels, exposed_box(pixels))
    maps = np.zeros((2, 3, *STORED), np.float32)
    for layers, margin in zip(maps, (0.08, 0.2), strict=True):
        seen = look(teacher, pixels, first.closer(STORED, margin))
        layers[:, *seen.box.slices] = [resized(layer, seen.box.shape) for layer in (*seen.lungs, seen.covered)]
    fields = maps[:, :2] * (1 - maps[:, 2:]) > 0.5
    agreement = (2 * fields.all(axis=0).sum(axis=(1, 2)) / (fields.sum(axis=(0, 2, 3)) + 1)).min()
    if public is None and agreement < MIN_AGREEMENT:
        return None
    right, left = (
        (one_piece(lung) > 0.5 for lung in maps[:, :2].mean(axis=0)) if public is None else public.layers[1:3] > 127
    )
    lungs = right | left
    covered = gaussian_filter(maps[:, 2].mean(axis=0) * lungs, 2.5) / (gaussian_filter(1.0 * lungs, 2.5) + 1e-6)
    # The trimmed masks err towards cutting away opacity beside the heart, so doubt is settled in the lung's favour.
    is_covered, is_clear = covered > 0.8, covered < 0.4
    return Chest.of(pixels, view, right, left, lungs & is_covered, lungs & (is_covered | is_clear))


def ct_views(data: Path, work: Path) -> Iterator[tuple[bool, np.ndarray]]:
    """Whether each picture is a frontal view, and its pixels: frontal and lateral projections, and CT slices."""
    random = np.random.default_rng(1)
    for _, scan in training_scans(data, work):
        ct = sitk.BinShrink(scan.image, (2, 2, 1))
        hu = sitk.GetArrayFromImage(ct).astype(np.float32)
        for turn in (0, 0, 0, 90, 90, 90, 270, 270, 270):
            angles = random.normal((0, 0, turn), (4, 2, 9 if turn else 3))
            beam = ConeBeam(centre_of(ct), turn_degrees=tuple(angles), pixel_mm=1.0, shape=STORED)
            yield turn == 0, sitk.GetArrayFromImage(simulated_radiograph(ct, beam))
        yield True, resized(hu.mean(axis=1)[::-1], STORED)
        yield from ((False, hu[level]) for level in random.integers(len(hu), size=2))


def main() -> None:
    data, work = folders(__doc__)
    torch.manual_seed(0)
    entries = catalogue(data, work)
    masked = [(entry, chest) for entry in entries if entry.lungs_with_heart and (chest := masked_chest(entry))]
    views = list(ct_views(data, work))
    others = [pixels for is_frontal, pixels in views if not is_frontal]

    def pool(is_child: bool, is_trimmed: bool) -> list[Chest]:
        return [c for e, c in masked if (e.source == "kermany", bool(e.lungs_without_heart)) == (is_child, is_trimmed)]

    adults, children = pool(False, True), pool(True, True)
    network = LungFieldNetwork()
    pools = [(adults, 4), (pool(False, False), 4), (children, 2), (pool(True, False), 1)]
    teacher = trained(network, pools, others, TEACHER_STEPS)

    def completed(chests: list[Chest]) -> list[Chest]:
        return [chest for public in chests if (chest := taught(teacher, public.layers[0], public.view, public))]

    # The matched NIH set stays unseen, for checking the overlays.
    unseen = {entry.patient for entry in entries if entry.curated}
    unmasked = [e for e in entries if not e.lungs_with_heart and e.patient not in unseen and e.source != "kermany"]
    labelled = [chest for entry in unmasked if (chest := taught(teacher, entry.pixels(), entry.view))]
    projected = [chest for is_frontal, pixels in views if is_frontal and (chest := taught(teacher, pixels, ""))]
    pools = [
        (adults, 2),
        (completed(pool(False, False)), 2),
        (2 * children + completed(pool(True, False)), 2),
        (labelled + 4 * projected, 6),
    ]
    print(f"{len(masked)} public masks; the teacher labelled {len(labelled)} images and {len(projected)} projections")
    student = trained(network, pools, others, STUDENT_STEPS)
    torch.save(network.state_dict(), work / "lung-fields.pt")
    write_model(ModelFile("lung-fields", card(MODEL), {}, {"onnx": student.onnx}), MODEL)


if __name__ == "__main__":
    main()
