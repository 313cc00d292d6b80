from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from matplotlib.path import Path
from scipy import ndimage
from scipy.interpolate import RBFInterpolator, RegularGridInterpolator

from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.reference.alignment import Alignment
from ildcad.reference.annotation import Annotation, Outline, Region
from ildcad.reference.fit import fit_warp
from ildcad.reference.landmarks import Landmark
from ildcad.reference.layers import Layers
from ildcad.reference.polygons import Rings, checked_outline, filled
from ildcad.reference.rays import FIELDS, cast
from ildcad.reference.silhouette import Silhouette
from ildcad.reference.slices import propose_outlines, slice_levels
from ildcad.reference.standard import mask_rings, reference_standard
from ildcad.simulation.projection import ConeBeam

BEAM = ConeBeam((0, 0, 0), turn_degrees=(3, 2, 5))
GRID = Grid((-150, -100, -150), (10, 10, 10), (31, 21, 31))
LATTICE = GRID.point(np.indices(GRID.shape).reshape(3, -1)[::-1].T)
ALIGNMENT = Alignment(GRID, BEAM.positions_mm(LATTICE).reshape(*GRID.shape, 2), 0.9)
LUNGS = Silhouette(np.pad(np.ones((25, 17, 25), np.uint8), ((3,), (2,), (3,))), GRID)
PLACES = np.array(
    [(x, y, z) for x in (-110, -40, 40, 110) for y, z in ((20, abs(x) - 10), (-30, -110 + abs(x) / 4))], float
)
MARKS = tuple(
    Landmark(f"L{i}", tuple(p), tuple(q))
    for i, (p, q) in enumerate(zip(PLACES, BEAM.positions_mm(PLACES), strict=True))
)
INSIDE = np.random.default_rng(0).uniform((-120, -80, -120), (120, 80, 120), (300, 3))


def moved(landmark, by):
    return replace(landmark, radiograph=tuple(np.add(landmark.radiograph, by)))


def error(fit):
    return np.linalg.norm(fit.warp(INSIDE) - BEAM.positions_mm(INSIDE), axis=1).mean()


def square(left, top, side):
    return checked_outline(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * side + (left, top))


def test_an_alignment_interpolates_as_scipy_does_inside_and_beyond_its_lattice():
    plain = RegularGridInterpolator(
        [GRID.axis(a) for a in (2, 1, 0)], ALIGNMENT.positions, bounds_error=False, fill_value=None
    )
    assert np.allclose(ALIGNMENT(1.5 * INSIDE), plain(1.5 * INSIDE[:, ::-1]))


def test_cast_rays_agree_with_a_plain_sum_and_its_finite_differences():
    rng = np.random.default_rng(1)
    values = ndimage.gaussian_filter(rng.random((2, 6, 30, 34)), (0, 0, 2, 2)).astype(np.float32)
    layers, depths = (
        Layers(values, np.arange(6.0), np.array([-5.0, 3]), np.full(2, 2.0)),
        np.linspace(-1, 1, 6, dtype="f4"),
    )
    fields = rng.uniform(-2, 2, (FIELDS, 4, 5)).astype(np.float32)
    fields[:2] += 30

    def plain(f):
        total = 0
        for slab, t in enumerate(depths):
            x, z = f[0] + t * f[2] + t * t * f[4] + 5, f[1] + t * f[3] + t * t * f[5] - 3
            for layer, at in enumerate(((z, x), (z + f[7] + t * f[8], x + f[6]))):
                total = total + ndimage.map_coordinates(values[layer, slab].astype(float), np.divide(at, 2), order=1)
        return total

    sums, exact = cast(layers, fields, depths, np.ones((4, 5), bool)), fields.astype(float)
    assert np.allclose(sums[0], plain(exact), atol=1e-4)
    for field, nudge in enumerate(1e-5 * np.eye(FIELDS)[:, :, None, None]):
        assert np.allclose(sums[1 + field], (plain(exact + nudge) - plain(exact)) / 1e-5, atol=1e-4)


def test_the_papers_warp_and_its_leave_one_out_errors_are_a_thin_plate_splines():
    fit, seen = fit_warp(MARKS, ALIGNMENT, LUNGS, "paper"), BEAM.positions_mm(PLACES)
    assert np.allclose(fit.warp(INSIDE), RBFInterpolator(PLACES[:, ::2], seen)(INSIDE[:, ::2]))
    without_first = RBFInterpolator(PLACES[1:, ::2], seen[1:])(PLACES[:1, ::2])
    assert fit.errors_mm[0] == pytest.approx(np.linalg.norm(without_first - seen[0]))


def test_noisy_landmarks_barely_disturb_a_good_alignment_and_halve_the_papers_error():
    noisy = tuple(map(moved, MARKS, np.random.default_rng(2).normal(0, 2.8, (8, 2))))
    ours, papers = (error(fit_warp(noisy, ALIGNMENT, LUNGS, preset)) for preset in ("default", "paper"))
    assert ours < 2 and ours < papers / 2


@pytest.mark.parametrize("correlation", [0.9, 0.2])
def test_landmarks_that_agree_overrule_a_wrong_alignment(correlation):
    wrong = Alignment(GRID, ALIGNMENT.positions * 1.06 + (10, -35), correlation)
    fit = fit_warp(MARKS, wrong, LUNGS)
    assert error(fit) < 2.5 and not (fit.strays or fit.faults or fit.cautions)


def test_a_stray_is_named_and_left_out():
    fit = fit_warp((*MARKS[:3], moved(MARKS[3], (30, 30)), *MARKS[4:]), ALIGNMENT, LUNGS)
    assert fit.strays == (3,) and "'L3' is 42 mm" in fit.cautions[0] and error(fit) < 0.2


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_swapped_and_mirrored_landmarks_are_faults(preset):
    swapped = (replace(MARKS[0], radiograph=MARKS[1].radiograph), replace(MARKS[1], radiograph=MARKS[0].radiograph))
    assert "'L0' and 'L1' seem to be swapped" in fit_warp((*swapped, *MARKS[2:]), ALIGNMENT, LUNGS, preset).faults[0]
    mirrored = [replace(mark, radiograph=(900 - mark.radiograph[0], mark.radiograph[1])) for mark in MARKS]
    assert "folds" in fit_warp(mirrored, ALIGNMENT, LUNGS, preset).faults[0]


@pytest.mark.parametrize(
    ("landmarks", "message"),
    [
        (MARKS[:2], "Too few"),
        ((*MARKS, replace(MARKS[2], name="twin", ct=(0, 0, 0))), "'L2' and 'twin' coincide on the radiograph"),
        ([replace(mark, ct=(20 * i, 0, 10 * i + i % 2)) for i, mark in enumerate(MARKS)], "one line on the CT"),
    ],
)
def test_landmarks_that_fix_no_warp_are_refused(landmarks, message):
    with pytest.raises(InputError, match=message):
        fit_warp(landmarks, ALIGNMENT, LUNGS)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([(0, 0), (9, 9), (9, 0), (0, 9)], "crosses itself"),
        ([(0, 0), (5, 5), (9, 9)], "no area"),
        ([(0, 0), (5, 5)], "from 3"),
    ],
)
def test_what_is_no_outline_is_refused(points, message):
    with pytest.raises(InputError, match=message):
        checked_outline(points)


@pytest.mark.parametrize("seed", range(5))
def test_filling_gives_the_union_that_matplotlib_finds_whichever_way_outlines_were_drawn(seed):
    rng, pixel_mm, turn = np.random.default_rng(seed), np.array([0.7, 1.3]), np.linspace(0, 6, 9)
    stars = [
        rng.uniform(-5, 65, 2) + (rng.uniform(5, 30, 9) * [np.cos(turn), way * np.sin(turn)]).T
        for way in (1, -1, 1, -1)
    ]
    stars = [np.array(checked_outline(star)) for star in stars]
    centres = np.indices((50, 80)).reshape(2, -1)[::-1].T * pixel_mm
    expected = np.any([Path(star).contains_points(centres) for star in stars], axis=0)
    assert np.array_equal(filled(Rings.of(stars), (50, 80), pixel_mm).ravel(), expected)


def test_a_masks_rings_cast_its_shadow_holes_included():
    mask = ndimage.gaussian_filter(np.random.default_rng(3).random((40, 5, 50)), (2, 0, 2)) > 0.53
    rings = mask_rings(sitk.GetImageFromArray(mask.astype(np.uint8)))
    assert np.array_equal(filled(Rings(rings.points[:, ::2], rings.offsets), (40, 50), np.ones(2)), mask.any(axis=1))


def test_a_rind_of_disease_is_proposed_without_the_healthy_lung_inside_it():
    radius = np.hypot(*np.ogrid[-50:50, -50:50])
    rind = (radius > 25) & (radius < 40)
    outlines = propose_outlines(sitk.GetImageFromArray(rind[:, None].astype(np.uint8)), np.zeros(1))
    found = filled(Rings.of([np.array(outline.vertices) for outline in outlines]), rind.shape, np.ones(2))
    assert np.count_nonzero(found != rind) < 0.1 * rind.sum() and not found[radius < 22].any()
    assert all(len(one.vertices) < 30 and one.origin == "proposed" and not one.is_accepted for one in outlines)


def test_halving_the_step_keeps_every_slice():
    assert set(slice_levels(LUNGS, 10)) < set(slice_levels(LUNGS, 5)) and np.allclose(
        np.diff(slice_levels(LUNGS, 10)), 10
    )


def test_the_standard_is_the_corrected_graded_union_within_the_lung_fields():
    fields = np.zeros((100, 100), np.uint8)
    fields[:40, :50], fields[:40, 80:] = 1, 2
    annotation = Annotation(
        outlines=(
            Outline(0, square(10, 10, 20)),
            Outline(10, square(20, 20, 30)),
            Outline(0, square(0, 0, 5), "proposed", False),
        ),
        whole_lungs=("left",),
        corrections=(Region(square(10, 10, 10), 0), Region(square(10, 10, 5), 1)),
        grades=(Region(square(70, -5, 50), 2), Region(square(90, 0, 10), 4)),
    )

    def standard(annotation):
        return reference_standard(annotation, lambda points: points[:, ::2], None, fields, np.ones(2))

    found = standard(annotation)
    assert np.bincount(found.grades.ravel())[1:].tolist() == [0, 700, 0, 100, 400 + 600 - 100 - 100 + 25]
    assert found.hidden_share == pytest.approx(300 / 1200)
    assert not standard(replace(annotation, is_normal=True)).grades.any()
