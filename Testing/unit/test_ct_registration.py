"""Registration recovers known deformations, treats both scans alike, and knows when it has failed."""

import json

import numpy as np
import pytest
import SimpleITK as sitk

from ildcad.cli.main import main
from ildcad.ct.field import points_of
from ildcad.ct.lungs import segment_lungs
from ildcad.ct.registration import register
from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.workflows.register import register_files
from Testing.unit.ct_files import array, ct_slices, phantom, save

TABLE_MM = np.array([30.0, -45.0, 900.0])


def breath(points, depth):
    """Where the baseline has what the follow-up shows at these points, before the table's move."""
    x, y, z = np.moveaxis(points, -1, 0)
    below = np.clip((110 - z) / 250, 0, None)
    return points + depth * np.stack([0.03 * y - 0.03 * x, 4 * np.sin(z / 50), 22 * below**2 + 2 * np.sin(x / 30)], -1)


def breathed(image, depth, interpolator):
    grid = Grid.of(image)
    points = points_of(grid).astype(float)
    moves = (breath(points, depth) - points) * (np.array(grid.size) > 1)
    transform = sitk.DisplacementFieldTransform(grid.image(moves))
    result = sitk.Resample(image, transform, interpolator, useNearestNeighborExtrapolator=True)
    result.SetOrigin((grid.origin + TABLE_MM).tolist())
    return result


def pair(depth=1.0, box=np.s_[:, :, :]):
    ct, lungs = phantom().ct[box], phantom().lungs[box]
    return ct, breathed(ct, depth, sitk.sitkLinear), lungs, breathed(lungs, depth, sitk.sitkNearestNeighbor)


def errors(registration, followup_lungs, depth=1.0):
    grid = Grid.of(followup_lungs)
    targets = points_of(grid)[array(followup_lungs) > 0][::101].astype(float)
    sources = np.where(np.array(grid.size) > 1, breath(targets - TABLE_MM, depth), targets - TABLE_MM)
    return np.linalg.norm(registration.followup_points(sources) - targets, axis=1)


@pytest.fixture(scope="module")
def scans():
    return pair()


@pytest.fixture(scope="module")
def registration(scans):
    return register(*scans)


def test_a_breath_and_a_table_move_are_recovered(scans, registration):
    assert np.mean(errors(registration, scans[3])) < 0.7
    assert registration.alignment.is_good(registration.alignment.levels_mm).all()


def test_a_very_deep_breath_is_recovered_without_folding():
    scans = pair(depth=2.5)
    found = register(*scans)
    assert np.mean(errors(found, scans[3], 2.5)) < 1
    field = sitk.DisplacementFieldTransform(found.transform()).GetDisplacementField()
    assert array(sitk.DisplacementFieldJacobianDeterminant(field)).min() > 0.1


def test_swapping_the_scans_negates_the_field(scans, registration):
    swapped = register(scans[1], scans[0], scans[3], scans[2])
    np.testing.assert_array_equal(swapped.field.vectors, -registration.field.vectors)
    assert swapped.halfway_grid() == registration.halfway_grid()


def test_a_scan_against_itself_is_untouched(scans):
    found = register(scans[0], scans[0], scans[2], scans[2])
    grid = found.halfway_grid()
    assert np.abs(found.field.vectors).max() < 1e-3
    difference = array(found.followup_halfway(scans[0], grid)) - array(grid.resample(scans[0], labels=True))
    assert not difference[array(found.covered(grid)) > 0].any()


def test_both_scans_are_blurred_alike(scans, registration):
    random, grid = np.random.default_rng(0), registration.halfway_grid()
    noise = [Grid.of(image).image(random.normal(size=array(image).shape).astype(np.float32)) for image in scans[:2]]
    first, second = registration.baseline_halfway(noise[0], grid), registration.followup_halfway(noise[1], grid)
    assert array(first).std() == pytest.approx(array(second).std(), rel=0.02)


def test_the_jacobian_gives_the_change_in_volume(scans, registration):
    grid = registration.halfway_grid()
    ratios = array(registration.jacobian(grid))[array(registration.baseline_halfway(scans[2], grid, labels=True)) > 0]
    expected = np.count_nonzero(array(scans[3])) / np.count_nonzero(array(scans[2]))
    assert np.sqrt(ratios).sum() / np.sqrt(1 / ratios).sum() == pytest.approx(expected, rel=0.01)


def test_itk_warps_with_the_transform_as_we_do(scans, registration):
    theirs = sitk.Resample(scans[1], scans[0], registration.transform(), sitk.sitkLinear, -1024)
    inside = array(scans[2]) > 0
    assert np.abs(array(theirs) - array(registration.followup_on_baseline(scans[1])))[inside].max() <= 1
    halfway = registration.baseline_halfway(scans[2], registration.halfway_grid(), labels=True)
    assert np.mean(array(registration.halfway_on_baseline(halfway, labels=True))[inside] > 0) > 0.96


@pytest.mark.parametrize("box", [np.s_[:, :, 75:], np.s_[:, :, :80], np.s_[:94]], ids=["base", "apex", "one lung"])
def test_what_both_scans_cover_is_registered(scans, box):
    labels = scans[3][box] if box != np.s_[:94] else scans[3][box] == 1
    found = register(scans[0], scans[1][box], scans[2], labels)
    assert np.mean(errors(found, labels)) < 1
    grid = found.halfway_grid()
    both = array(found.baseline_halfway(scans[2], grid, labels=True)) * array(found.covered(grid)) > 0
    assert np.mean(array(found.followup_halfway(scans[3][box], grid, labels=True))[both] > 0) > 0.93


def test_new_ground_glass_neither_misleads_nor_counts_as_misalignment(scans):
    hazy = Grid.of(scans[1]).image(array(scans[1]) + (array(scans[3]) == 1) * np.int16(250))
    found = register(scans[0], hazy, *scans[2:])
    assert np.mean(errors(found, scans[3])) < 0.8 and found.alignment.is_good(found.alignment.levels_mm).all()


def test_another_chest_is_poorly_aligned(scans):
    other = phantom(seed=1)  # phantoms share the layout of their large vessels, so this one is turned round too
    ct, lungs = (Grid.of(other.ct).image(array(image)[:, ::-1, ::-1]) for image in (other.ct, other.lungs))
    alignment = register(scans[0], ct, scans[2], lungs).alignment
    assert alignment.is_good(np.arange(-100, 80, 5)).mean() < 0.2


@pytest.mark.parametrize("method", ["fast", "paper"])
@pytest.mark.parametrize("box", [np.s_[:, :, 80:81], np.s_[:, 85:86, :]], ids=["axial", "coronal"])
def test_two_sections_are_aligned_in_their_plane(box, method):
    scans = pair(box=box)
    found = register(*scans, method)
    assert np.median(errors(found, scans[3])) < 1.2
    grid = found.halfway_grid()
    assert array(found.covered(grid))[array(found.baseline_halfway(scans[2], grid, labels=True)) > 0].mean() > 0.97


def test_the_papers_method_recovers_a_breath(scans):
    small = [sitk.BinShrink(image, (2, 2, 2)) for image in scans[:2]]
    assert np.median(errors(register(*small, *scans[2:], "paper"), scans[3])) < 2


def test_pairs_that_cannot_be_aligned_are_refused(scans):
    with pytest.raises(InputError, match="two volumes, or two single sections"):
        register(scans[0], scans[1][:, :, 80:81], scans[2], scans[3][:, :, 80:81])
    with pytest.raises(InputError, match="no lung in common"):
        register(*scans[:2], scans[2] == 1, (scans[3] == 2) * 2)


def test_the_command_guards_patients_and_earlier_results(tmp_path, scans, capsys):
    small = [sitk.BinShrink(image, (2, 2, 2)) for image in scans[:2]]
    first = save(tmp_path / "a", ct_slices(sitk.DICOMOrient(small[0], "RAS"), PatientID="1"))
    out = tmp_path / "résultat 1"
    command = ["register", str(first), str(save(tmp_path / "b", ct_slices(small[1], PatientID="2"))), "--out", str(out)]
    assert main(command) == 1 and "different patients" in capsys.readouterr().err and not out.exists()
    assert main([*command, "--force"]) == 0
    assert main([*command, "--force"]) == 1 and "already exists" in capsys.readouterr().err
    registered = sitk.ReadImage(out / "registered.nrrd")
    assert Grid.of(registered).matches(Grid.of(sitk.DICOMOrient(small[0], "RAS")))
    inside = array(segment_lungs(small[0]).labels) > 0
    assert np.abs(array(sitk.DICOMOrient(registered, "LPS")) - array(small[0]))[inside].mean() < 35
    assert min(level["score"] for level in json.loads((out / "result.json").read_text())["alignment"]) > 0.5


def test_real_landmarks_meet(data, tmp_path):
    folder = data / "registration"
    register_files(folder / "baseline.mha", folder / "followup.mha", tmp_path)
    transform = sitk.ReadTransform(tmp_path / "transform.h5")
    points = np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1)
    distances = [np.linalg.norm(transform.TransformPoint(row[:3]) - row[3:]) for row in points]
    assert np.median(distances) < 1 and np.mean(distances) < 1.75
