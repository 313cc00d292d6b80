import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import KDTree

from ildcad.separable import resized, smoothed
from ildcad.simulation import motion
from ildcad.simulation.acquisition import Protocol, acquire
from ildcad.simulation.disease import DISTRIBUTIONS, Disease, add_disease, paint
from ildcad.simulation.fields import smooth_noise
from ildcad.simulation.lattice import PERIOD, cell_distances, random_lattice
from ildcad.simulation.patterns import PATTERNS, fibrosis_at_equal_density, transplant
from ildcad.simulation.phantom import chest_phantom
from ildcad.simulation.tubes import chain, draw_tubes

array = sitk.GetArrayFromImage


@pytest.fixture(scope="module")
def phantom():
    return chest_phantom(3.0)


def litres(mask, label):
    return (array(mask) == label).sum() * np.prod(mask.GetSpacing()) / 1e6


def test_smoothing_and_resizing_agree_with_scipy():
    volume = np.random.default_rng(0).random((20, 24, 28))
    inner = (slice(7, -7),) * 3
    assert smoothed(volume, (0, 1, 1.5))[inner] == pytest.approx(
        ndimage.gaussian_filter(volume, (0, 1, 1.5))[inner], abs=1e-3
    )
    zoomed = ndimage.zoom(volume, (1, 2, 3), order=1, grid_mode=True, mode="nearest")
    assert resized(volume, zoomed.shape, (1, 2, 3)) == pytest.approx(zoomed, abs=1e-5)


def test_smooth_noise_has_unit_variance():
    assert smooth_noise((60, 60, 60), (1, 1, 1), 2, np.random.default_rng(0)).std() == pytest.approx(1, abs=0.06)


def test_cell_distances_agree_with_a_search_of_all_seeds():
    rng = np.random.default_rng(0)
    lattice, points = random_lattice(rng), rng.uniform(3, PERIOD - 3, (500, 3)).astype(np.float32)
    seeds = (np.moveaxis(np.indices((PERIOD,) * 3), 0, -1) + lattice).reshape(-1, 3)
    distances, nearest = KDTree(seeds).query(points, 2)
    to_bisector = np.diff(distances**2)[:, 0] / (2 * np.linalg.norm(np.diff(seeds[nearest], axis=1)[:, 0], axis=1))
    to_seed, to_wall = cell_distances(points, lattice)
    assert to_seed == pytest.approx(distances[:, 0], abs=1e-4)
    assert np.mean(np.abs(to_wall - to_bisector) < 1e-3) > 0.99


@pytest.mark.parametrize("radius_mm", [0.3, 4.0])
def test_a_tube_has_its_cross_section_however_thin(radius_mm):
    volume = np.zeros((40, 40, 40), np.float32)
    draw_tubes(volume, np.zeros(3), np.ones(3), chain([(17, 16, -10), (23, 22, 50)], radius_mm), 1)
    assert volume.sum() / 40 == pytest.approx(np.pi * radius_mm**2, rel=0.3)


def test_the_phantom_has_an_adults_lungs_on_the_proper_sides(phantom):
    hu, lungs = array(phantom.ct), array(phantom.lungs)
    assert 2 < litres(phantom.lungs, 2) < litres(phantom.lungs, 1) < 3.5
    assert np.nonzero(lungs == 1)[2].max() < np.nonzero(lungs == 2)[2].min()
    assert -880 < hu[lungs > 0].mean() < -780
    assert phantom.ct[phantom.ct.TransformPhysicalPointToIndex(phantom.carina)] < -900


def test_one_seed_gives_one_anatomy_at_any_spacing(phantom):
    assert np.array_equal(array(chest_phantom(3.0).ct), array(phantom.ct))
    assert litres(chest_phantom((2, 2, 6)).lungs, 1) == pytest.approx(litres(phantom.lungs, 1), rel=0.01)
    assert not np.array_equal(array(chest_phantom(3.0, seed=1).lungs), array(phantom.lungs))


@pytest.mark.parametrize(("pattern", "distribution"), list(zip(PATTERNS, DISTRIBUTIONS, strict=True)))
def test_disease_has_its_extent_and_leaves_the_rest_alone(phantom, pattern, distribution):
    ct, lesions = add_disease(phantom.ct, phantom.lungs, Disease(pattern, distribution, 0.15))
    change, lesions = array(ct).astype(float) - array(phantom.ct), array(lesions) > 0
    assert lesions.sum() / np.count_nonzero(array(phantom.lungs)) == pytest.approx(0.15, abs=0.002)
    assert change[lesions].mean() > 30
    assert not change[~ndimage.maximum_filter(lesions, 5)].any()


def test_basal_disease_is_low_and_peripheral_and_grows_outwards_from_itself(phantom):
    small, large = (
        array(add_disease(phantom.ct, phantom.lungs, Disease("ground glass", "basal", extent))[1]) > 0
        for extent in (0.1, 0.2)
    )
    lungs = array(phantom.lungs) > 0
    depth = ndimage.distance_transform_edt(lungs)
    assert large[small].all()
    assert depth[small].mean() < 0.6 * depth[lungs].mean()
    assert np.nonzero(small)[0].mean() < np.nonzero(lungs)[0].mean() - 10


def test_fibrosis_at_equal_density_changes_only_texture():
    hu, everywhere = np.full((30, 40, 40), -600, np.float32), np.ones((30, 40, 40), bool)
    paint(hu, everywhere, everywhere, np.ones(3), fibrosis_at_equal_density, 0.8, np.random.default_rng(0))
    assert hu.mean() == pytest.approx(-600, abs=10)
    assert hu.std() > 150


def test_a_transplant_gives_healthy_lung_the_donors_density():
    hu, everywhere = np.full((20, 20, 20), -880, np.float32), np.ones((20, 20, 20), bool)
    donor = transplant(np.full((5, 5, 5), -450), np.ones(3))
    paint(hu, everywhere, everywhere, np.ones(3), donor, 1, np.random.default_rng(0))
    assert hu == pytest.approx(-450, abs=1)


def test_breathing_out_shrinks_the_lung_and_keeps_its_tissue(phantom):
    labels, spacing = array(phantom.lungs), np.full(3, 3.0)
    hu = np.where(labels, -880, 0)
    field = motion.breathing(motion.coarse_lungs(labels, spacing) > 0, motion.Breath(0.8, 0), np.random.default_rng(0))
    moved, moved_labels = motion.move(hu, labels, spacing, field, motion.compression(field))
    ratio = np.count_nonzero(moved_labels) / np.count_nonzero(labels)
    assert ratio == pytest.approx(0.8, abs=0.03)
    assert (np.median(moved[moved_labels > 0]) + 1000) * ratio == pytest.approx(120, rel=0.06)


def test_shrinkage_takes_volume_from_the_lesion_only():
    distance = np.linalg.norm(np.indices((40, 40, 40)) - 19.5, axis=0)
    volume = np.exp(-motion.compression(motion.shrinkage(distance < 8, 0.3)))
    assert volume[distance < 5].mean() == pytest.approx(0.7, abs=0.03)
    assert volume[distance > 13].mean() == pytest.approx(1, abs=0.03)


def test_thick_slices_keep_their_place_and_noise_has_its_size(phantom):
    rng, labels = np.random.default_rng(0), array(phantom.lungs)
    z_mm = phantom.ct.GetOrigin()[2] + 3.0 * np.arange(len(labels))
    ramp = np.broadcast_to(z_mm[:, None, None] + 300, labels.shape)
    thick, _ = acquire(ramp, labels, phantom.ct, Protocol(slice_mm=8, noise_hu=20), rng)
    expected = thick.GetOrigin()[2] + 8 * np.arange(thick.GetSize()[2]) + 300
    assert array(thick).mean(axis=(1, 2)) == pytest.approx(expected, abs=0.8)
    assert array(thick)[5].std() == pytest.approx(20, rel=0.05)
