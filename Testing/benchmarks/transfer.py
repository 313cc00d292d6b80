"""How accurately and how fast CT lesions reach the radiograph: ``python -m Testing.benchmarks.transfer``."""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.ct.lungs import lungs_from_mask, segment_lungs
from ildcad.io.ct import read_ct, read_labels, scan_from_image
from ildcad.io.radiographs import radiograph_from_image
from ildcad.radiograph.chest import find_chest
from ildcad.reference.annotation import Annotation, Outline
from ildcad.reference.case import Case, read_case
from ildcad.reference.landmarks import seen_on_projection
from ildcad.reference.pair import Pair, read_pair
from ildcad.reference.standard import mask_rings, reference_standard, warped
from ildcad.simulation.phantom import chest_phantom
from ildcad.simulation.projection import ConeBeam, centre_of, line_integrals, simulated_radiograph
from ildcad.workflows.new_case import CtInput, RadiographInput, new_case
from Testing.benchmarks.inputs import USUAL, Inputs
from Testing.benchmarks.rendered_pairs import RenderedPair, render_pair
from Testing.benchmarks.timing import DATA, print_table, time_call
from Testing.unit.ct_files import dice

DICOM_SCAN = "ct/covid-ct-md/p002-dicom"
SEEN_SCANS = (
    DICOM_SCAN,
    "ct/covid-ct-md/cap001.nii.gz",
    "ct/covid-ct-md/normal002.nii.gz",
    "ct/lidc-idri/lidc-0006.nii.gz",
    "ct/lidc-idri/lidc-0009.nii.gz",
    "ct/4d-lung/113-phase40.nii.gz",
)
UNSEEN_SCANS = ("ct/lung-pet-ct-dx-a0002/b40f.nii.gz", "ct/lung-pet-ct-dx-a0002/b70f-dicom")
CLICK_NOISE_MM = 2.0


def scans() -> Iterator[tuple[str, sitk.Image]]:
    """Grouped by whether the lung-field network was trained on projections of them."""
    for group, names in (("6 scans, seen", SEEN_SCANS), ("1 scan in 2 kernels, unseen", UNSEEN_SCANS)):
        yield from ((group, read_ct(DATA / name).image) for name in names)
    yield from (("2 phantoms, unseen", chest_phantom(seed=seed).ct) for seed in (71, 72))


def aligned(ct: CtInput, film: sitk.Image, lung_fields: sitk.Image | None = None) -> tuple[Case, Pair]:
    radiograph = radiograph_from_image(film)
    return new_case(Path(), ct, RadiographInput(Path(), radiograph, find_chest(radiograph, lung_fields)))


def measured(truth: RenderedPair, rng: np.random.Generator) -> list[float]:
    case, pair = aligned(CtInput.of(Path(), scan_from_image(truth.ct)), truth.radiograph)

    def error(annotation: Annotation) -> float:
        return np.linalg.norm(pair.fit(annotation).warp(truth.points) - truth.positions, axis=1).mean()

    # A reader finds the apices, walls, angles and domes on both images, and misses each by the noise on each axis.
    places = np.array([landmark.ct for landmark in case.annotation.landmarks[:8]])
    nearest = np.linalg.norm(truth.points[:, None] - places, axis=2).argmin(axis=0)
    clicked = []
    for _ in range(10):
        on_ct, on_film = np.array([truth.points[nearest, ::2], truth.positions[nearest]]) + rng.normal(
            0, CLICK_NOISE_MM, (2, len(nearest), 2)
        )
        landmarks = tuple(
            seen_on_projection("", *at, seen, pair.lungs) for at, seen in zip(on_ct, on_film, strict=True)
        )
        clicked.append([error(Annotation(preset, landmarks)) for preset in ("default", "paper")])
    warp, fields = pair.fit(case.annotation).warp, pair.chest.labels
    standard = reference_standard(case.annotation, warp, mask_rings(truth.lesions), fields, pair.pixel_mm)
    dices = dice(standard.grades > 0, truth.true_lesions & (fields > 0)), dice(standard.transferred, truth.true_lesions)
    return [error(case.annotation), *dices, *np.mean(clicked, axis=0)]


def accuracy() -> None:
    results = defaultdict(list)
    for number, (group, ct) in enumerate(scans()):
        lungs = segment_lungs(ct).labels
        for is_harsh in (False, True):
            seed = 2 * number + is_harsh
            found = measured(render_pair(ct, lungs, seed, is_harsh), np.random.default_rng(seed))
            results["harsh" if is_harsh else "usual", group].append(found)
    rows = []
    for key, found in sorted(results.items(), key=lambda item: item[0][0], reverse=True):
        error, clipped, unclipped, ours, papers = np.transpose(found)
        worst = f"{error.mean():.1f} ({error.max():.1f})", f"{clipped.mean():.2f} ({clipped.min():.2f})"
        rows.append(
            [*key, *worst, unclipped.mean(), f"{ours.mean():.1f}", f"{papers.mean():.1f}", ours.mean() / papers.mean()]
        )
    header = ["render", "CT", "no clicks: mm (worst)", "Dice (worst)", "unclipped Dice"]
    print_table([*header, "8 clicks: mm", "paper's: mm", "ratio"], rows)


def real_breathing() -> None:
    """The radiograph is rendered from a later scan of the same lung, so the motion between them is real."""
    folder = DATA / "registration"
    baseline, followup = (read_ct(folder / f"{name}.mha") for name in ("baseline", "followup"))
    first, second = (
        read_labels(folder / "baseline_mask.mha", baseline),
        read_labels(folder / "followup_mask.mha", followup),
    )
    points, later = np.hsplit(np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1), 2)
    beam = ConeBeam(centre_of(followup.image))
    ct = CtInput(Path(), baseline, lungs_from_mask(baseline.image, first))
    case, pair = aligned(ct, simulated_radiograph(followup.image, beam), line_integrals(second > 0, beam) > 30)
    errors = np.linalg.norm(pair.fit(case.annotation).warp(points) - beam.positions_mm(later), axis=1)
    print_table(
        ["real serial pair", "mean mm", "median mm", "correlation"],
        [["26 points, no clicks", errors.mean(), np.median(errors), pair.alignment.correlation]],
    )


def dragging(case: Case) -> None:
    pair, rng = read_pair(case), np.random.default_rng(0)
    circle = 15 * np.column_stack([np.cos(turn := np.linspace(0, 6.1, 40)), np.sin(turn)])
    centres = rng.uniform(*pair.lungs.box, (200, 3))
    outlines = tuple(Outline(y, tuple(map(tuple, circle + np.array([x, z])))) for x, y, z in centres)
    first, *others = case.annotation.landmarks
    moved = (replace(first, radiograph=tuple(np.add(first.radiograph, 8)), is_proposed=False), *others)
    annotation = replace(case.annotation, landmarks=moved, outlines=outlines, lesion_mask="")
    rings = annotation.rings()
    replace(case, annotation=annotation).save()

    from Testing.slicerhost import faults, module_folders
    from Testing.slicerhost.application import start
    from Testing.slicerhost.user import User

    user = User(start(module_folders()))
    faults.watch()
    module = user.open_module("ILDAnnotate")
    module.workspace.open(case.folder)
    module.wait()
    view, node, moments = user.view("ILDAnnotateRadiograph"), module.landmarks.marks.nodes[1], []
    node.AddObserver(node.PointModifiedEvent, lambda *_: moments.append(time.perf_counter()))
    view.drag(*(np.add(node.GetNthControlPointPosition(0), (step, 0, 0)) for step in np.tile((0, 3, 6, 3), 10)))
    rows = [
        ["refit, landmark checks and warp", 1000 * time_call(lambda: warped(rings, pair.fit(annotation).warp), 21)],
        ["mouse event to updated scene in the test host, without painting", 1000 * np.median(np.diff(moments))],
        ["one frame at 60 Hz", 1000 / 60],
    ]
    print_table(["dragging a landmark, with 200 outlines of 40 points", "ms"], rows)
    module.cleanup()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("accuracy", "speed"))
    only = parser.parse_args().only
    if only != "speed":
        accuracy()
        real_breathing()
    if only != "accuracy":
        with tempfile.TemporaryDirectory() as folder:
            dragging(read_case(Inputs(Path(folder), USUAL).case))


if __name__ == "__main__":
    main()
