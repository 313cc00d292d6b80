"""How well lungs are found, scans are aligned and change is called, on real CT.

python -m Testing.benchmarks.ct_accuracy
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ildcad.ct.field import points_of
from ildcad.ct.lungs import lungs_of_pair, segment_lungs
from ildcad.ct.registration import register
from ildcad.io.ct import read_ct
from ildcad.io.grid import Grid
from ildcad.io.tables import read_table
from ildcad.simulation.disease import Disease, add_disease
from ildcad.simulation.motion import FIELD_MM, Breath, breathing, coarse_lungs, compression, move
from ildcad.workflows.compare import compare_scans
from Testing.benchmarks.timing import DATA, print_table
from Testing.unit.ct_files import array, dice

SCANS = (
    "ct/covid-ct-md/p002-dicom",
    "ct/covid-ct-md/normal002.nii.gz",
    "ct/lidc-idri/lidc-0009.nii.gz",
    "ct/4d-lung/113-phase40.nii.gz",
    "ct/lung-pet-ct-dx-a0002/b40f.nii.gz",
)
"""No atlas was made from these."""
LESIONS = [
    (f"{pattern.capitalize()}, subpleural or basal", Disease(pattern, distribution, extent, severity=1))
    for pattern in ("honeycombing", "reticulation", "consolidation")
    for distribution, extent in (("subpleural", 0.05), ("basal", 0.05), ("basal", 0.15))
] + [("Consolidation of a lobe's size", Disease("consolidation", "focal", 0.12, severity=1))]
VOLUME_RATIOS = (0.6, 0.8, 1.3)


def against_masks() -> Iterator[list[object]]:
    for name in ("baseline", "followup"):
        found = segment_lungs(read_ct(DATA / f"registration/{name}.mha").image).labels
        mask = sitk.ReadImage(DATA / f"registration/{name}_mask.mha")
        yield [name, f"{dice(array(found) > 0, array(mask) > 0):.3f}"]


def with_masses(ct: sitk.Image, lungs: sitk.Image, seed: int) -> tuple[sitk.Image, sitk.Image]:
    """Four solid half balls, 20 to 50 mm wide, on the side and back of the chest wall."""
    random, hu, labels = np.random.default_rng(seed), array(ct), array(lungs)
    points, masses = points_of(Grid.of(ct))[labels > 0], np.zeros(labels.shape, bool)
    for side in (1, 2, 1, 2):
        own = points[labels[labels > 0] == side]
        level = own[own[:, 2] == np.quantile(own[:, 2], random.uniform(0.1, 0.95), method="nearest")]
        angle = random.uniform(-0.5, 1.6)
        centre = level[(level[:, :2] @ ((2 * side - 3) * np.cos(angle), np.sin(angle))).argmax()]
        masses[labels > 0] |= np.linalg.norm(points - centre, axis=1) < random.uniform(10, 25)
    hu[masses] = random.normal(30, 20, masses.sum())
    return Grid.of(ct).image(hu), Grid.of(ct).image(masses)


def diseased(ct: sitk.Image, lungs: sitk.Image, first_seed: int) -> Iterator[tuple[str, sitk.Image, sitk.Image]]:
    for seed in range(first_seed, first_seed + 3):
        yield "Solid masses on the chest wall", *with_masses(ct, lungs, seed)
    for seed, (name, disease) in enumerate(LESIONS, first_seed):
        yield name, *add_disease(ct, lungs, disease, seed)


def lesions_kept(chests: list[tuple[sitk.Image, sitk.Image]]) -> Iterator[list[object]]:
    """The truth is the mask found before the disease was added."""
    results = defaultdict(list)
    for number, (ct, lungs) in enumerate(chests):
        for name, changed, lesions in diseased(ct, lungs, len(LESIONS) * number):
            found = array(segment_lungs(changed).labels) > 0
            paired = array(lungs_of_pair((ct, changed))[1].labels) > 0
            shares = (mask[array(lesions) > 0].mean() for mask in (found, paired))
            results[name].append([*shares, dice(found, array(lungs) > 0)])
    for pattern, figures in results.items():
        *kept, overlap = np.transpose(figures)
        shares = (f"{each.mean():.1%} ({each.min():.0%})" for each in kept)
        yield [pattern, len(overlap), *shares, f"{overlap.mean():.3f} ({overlap.min():.2f})"]


def known_breaths(chests: list[tuple[sitk.Image, sitk.Image]]) -> Iterator[list[object]]:
    random = np.random.default_rng(0)
    for ratio in VOLUME_RATIOS:
        figures = []
        for ct, lungs in chests:
            grid, spacing = Grid.of(ct), np.array(ct.GetSpacing()[::-1])
            field = breathing(coarse_lungs(array(lungs) > 0, spacing), Breath(ratio, unevenness_mm=3), random)
            hu, labels = move(array(ct), array(lungs), spacing, field, compression(field))
            later = grid.image(hu + random.normal(0, 20, hu.shape).astype(np.int16))
            voxels = random.choice(np.argwhere(labels > 0), 2000)
            at = ((voxels + 0.5) * spacing / FIELD_MM - 0.5).T
            moves = np.transpose([ndimage.map_coordinates(part, at, order=1, mode="nearest") for part in field[::-1]])
            targets = grid.point(voxels[:, ::-1])
            found = register(ct, later, lungs, segment_lungs(later).labels).followup_points(targets + moves)
            figures.append([np.linalg.norm(offsets, axis=1).mean() for offsets in (moves, found - targets)])
        before, after = np.transpose(figures)
        yield [f"{ratio - 1:+.0%}", f"{before.mean():.1f}", f"{after.mean():.2f} ({after.max():.2f})"]


def real_pairs() -> Iterator[list[object]]:
    rows = read_table(DATA / "ct/manifest.csv", ["path"])
    pairs = {
        "One scan in two kernels": (
            "ct/lung-pet-ct-dx-a0002/b70f-dicom",
            "ct/lung-pet-ct-dx-a0002/b40f.nii.gz",
            "none",
        ),
        "Two breaths": ("registration/baseline.mha", "registration/followup.mha", "no label"),
    } | {
        f"Slices, {row.text('path').split('/')[1].partition('-day')[0]}": (
            *(f"ct/{row.text(column)}" for column in ("path", "pair_with")),
            row.text("model_labelled_note"),
        )
        for row in rows
        if "day000" in row.text("path")
    }
    for name, (baseline, followup, note) in pairs.items():
        overall = compare_scans(read_ct(DATA / baseline), read_ct(DATA / followup)).overall
        yield [name, note, overall.call.verdict + " (mixed)" * overall.is_mixed, f"{overall.tally.change_points:+.1f}"]


def main() -> None:
    print_table(["Real pair", "Change noted", "Verdict", "Points"], real_pairs())
    print_table(["Real scan", "Dice with its mask"], against_masks())
    chests = [(ct := read_ct(DATA / name).image, segment_lungs(ct).labels) for name in SCANS]
    header = ["Simulated dense disease", "Scans", "Kept (worst)", "Kept in a pair (worst)", "Lung Dice (worst)"]
    print_table(header, lesions_kept(chests))
    print_table(["Simulated breath", "Mean motion (mm)", "Mean error (mm; worst scan)"], known_breaths(chests))


if __name__ == "__main__":
    main()
