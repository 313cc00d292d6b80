"""Lungs, airways and section levels, against a phantom's truth and real contours."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from ildcad.cli.main import main
from ildcad.ct.atlases import available_atlases
from ildcad.ct.field import points_of
from ildcad.ct.lungs import lungs_from_mask, lungs_of_pair, segment_lungs
from ildcad.ct.sections import section_levels
from ildcad.errors import InputError
from ildcad.io.ct import read_ct, scan_from_image
from ildcad.io.grid import Grid
from ildcad.workflows.compare import compare_scans
from Testing.unit.ct_files import array, ct_slices, dice, phantom, save


@pytest.fixture(scope="module")
def chest():
    return phantom()


@pytest.fixture(scope="module")
def found(chest):
    return segment_lungs(chest.ct)


def filled(ct, region, hu=35):
    values = array(ct)
    values[region] = np.random.default_rng(0).normal(hu, 15, region.sum())
    return Grid.of(ct).image(values)


def coordinates(chest):
    """x, y and z from the lungs' centre."""
    points = points_of(Grid.of(chest.ct))
    return np.moveaxis(points - points[array(chest.lungs) > 0].mean(axis=0), -1, 0)


def assert_sides(labels, truth, least=0.97):
    for side in np.unique(array(truth))[1:]:
        assert dice(array(labels) == side, array(truth) == side) > least


def test_both_lungs_and_the_carina_are_found(chest, found):
    assert_sides(found.labels, chest.lungs)
    assert np.linalg.norm(np.subtract(found.carina, chest.carina)) < 15
    assert (found.method, found.cautions) == ("conventional", ())
    trachea = np.add(chest.carina, (0, 0, 30)).tolist()
    assert found.airways[found.airways.TransformPhysicalPointToIndex(trachea)] == 1
    assert found.labels[found.labels.TransformPhysicalPointToIndex(trachea)] == 0


def test_lungs_that_meet_at_a_broken_junction_line_are_split(chest):
    (x, y, z), truth = coordinates(chest), array(chest.lungs)
    bridge = (np.abs(x) < 45) & (np.abs(y + 50) < 8) & (np.abs(z - 30) < 15) & (truth == 0)
    line = bridge & (np.abs(x - 7) < 1) & (z > 22)
    labels = array(segment_lungs(filled(filled(chest.ct, bridge, -870), line, -550)).labels)
    assert dice(labels == 1, truth == 1) > 0.96 and dice(labels == 2, truth == 2) > 0.96
    assert np.mean(labels[bridge & (x < 4) & (z > 25)] == 1) > 0.9 and np.mean(labels[bridge & (x > 10)] == 2) > 0.9


@pytest.mark.parametrize("hu", [-300, -100, 40])
def test_dense_disease_on_the_chest_wall_stays_inside(chest, hu):
    (x, y, z), truth = coordinates(chest), array(chest.lungs) > 0
    edge = x[truth & (np.abs(z - 30) < 3)].min()
    ball = (x - edge) ** 2 + y**2 + (z - 30) ** 2 < 25**2
    rind = ~ndimage.shift(truth, (0, -6, 0), order=0) & (x > 45) & (y > 30) & (np.abs(z) < 45)
    labels = array(segment_lungs(filled(chest.ct, truth & (ball | rind), hu)).labels) > 0
    assert labels[truth & ball].mean() > 0.95 and labels[truth & rind].mean() > 0.95
    assert dice(labels, truth) > 0.97


def test_an_effusion_stays_outside_and_is_flagged(chest):
    (_, y, _), truth = coordinates(chest), array(chest.lungs)
    fluid = (truth == 1) & (y > y[truth == 1].max() - 25)
    lungs = segment_lungs(filled(chest.ct, fluid, 8))
    assert np.mean(array(lungs.labels)[fluid] > 0) < 0.2 and "effusion" in lungs.cautions[0]


def test_atlases_complete_a_consolidated_lobe(chest):
    (_, _, z), truth = coordinates(chest), array(chest.lungs)
    lobe = (truth == 1) & (z > 25)
    lungs = segment_lungs(filled(chest.ct, lobe))
    assert lungs.method == "atlas" and "atlases" in lungs.cautions[0]
    assert np.mean(array(lungs.labels)[lobe] == 1) > 0.7
    assert_sides(lungs.labels, chest.lungs, 0.88)


@pytest.mark.parametrize("has_bronchogram", [True, False])
def test_the_other_scan_completes_a_solid_base_unless_it_may_be_the_liver(chest, has_bronchogram):
    (x, y, z), truth = coordinates(chest), array(chest.lungs)
    base = (truth == 1) & (z < np.quantile(z[truth == 1], 0.25))
    bronchi = (x % 12 < 2) & (y % 12 < 2) & has_bronchogram
    _, lungs = lungs_of_pair((chest.ct, filled(chest.ct, base & ~bronchi)))
    kept = np.mean(array(lungs.labels)[base] == 1)
    assert kept > 0.7 if has_bronchogram else kept < 0.3


def test_one_lung_that_shrinks_alone_is_flagged(chest):
    (_, _, z), truth = coordinates(chest), array(chest.lungs)
    raised = filled(chest.ct, (truth == 1) & (z < np.quantile(z[truth == 1], 0.25)))
    cautions = compare_scans(scan_from_image(chest.ct), scan_from_image(raised)).summary()["cautions"]
    assert any("unequally in volume: right -2" in caution for caution in cautions)


def test_diffuse_dense_ground_glass_is_lung(chest):
    truth = array(chest.lungs) > 0
    assert_sides(
        segment_lungs(Grid.of(chest.ct).image(array(chest.ct) + truth * np.int16(560))).labels, chest.lungs, 0.93
    )


@pytest.mark.parametrize(("side", "name"), [(1, "right"), (2, "left")])
def test_one_lung_keeps_its_side_whether_cropped_or_removed(chest, side, name):
    half = np.s_[:94] if side == 1 else np.s_[98:]
    truth = sitk.Mask(chest.lungs, chest.lungs == side)
    for ct, expected in ((chest.ct[half], truth[half]), (filled(chest.ct, array(chest.lungs) == 3 - side), truth)):
        lungs = segment_lungs(ct)
        assert_sides(lungs.labels, expected, 0.96)
        assert f"Only the {name} lung was found." in lungs.cautions


def test_lungs_that_are_cut_off_are_found_and_flagged(chest):
    lungs = segment_lungs(chest.ct[:, :, 60:100])
    assert_sides(lungs.labels, chest.lungs[:, :, 60:100])
    assert (
        "lung apex" in lungs.cautions[0]
        and f"lung base at z = {Grid.of(chest.ct).axis(2)[60]:.0f} mm" in lungs.cautions[1]
    )
    x, y, _ = coordinates(chest)
    seen = np.hypot(x - 25, y) < 135
    lungs = segment_lungs(Grid.of(chest.ct).image(np.where(seen, array(chest.ct), np.int16(-1024))))
    assert_sides(lungs.labels, Grid.of(chest.ct).image(array(chest.lungs) * seen), 0.94)
    assert "field of view cuts into the lung" in lungs.cautions[-1] and "cuts off" not in " ".join(lungs.cautions)


@pytest.mark.parametrize("box", [np.s_[:, :, 80:81], np.s_[:, 85:86, :], np.s_[:, :, 80:83]])
def test_single_sections_and_thin_slabs_are_segmented(chest, box):
    assert_sides(segment_lungs(chest.ct[box]).labels, chest.lungs[box], 0.94)


def test_other_body_parts_are_refused(chest):
    (x, y, z), values = coordinates(chest), array(chest.ct)
    head = np.where(x * x + y * y + z * z < 90**2, 30, -1000).astype(np.int16)
    head[x * x + (y + 60) ** 2 + z * z < 12**2] = -950
    with pytest.raises(InputError, match="No lungs"):
        segment_lungs(Grid.of(chest.ct).image(head))
    base = np.flatnonzero(array(chest.lungs).any(axis=(1, 2)))[0]
    abdomen = np.concatenate([values[[0] * 80], values[: base + 32]])
    with pytest.raises(InputError, match=r"abdomen|No lungs"):
        segment_lungs(Grid.at(np.zeros(3), np.array(chest.ct.GetSpacing()), abdomen.shape[::-1]).image(abdomen))


@pytest.mark.parametrize("values", [(0, 1, 2), (0, 2, 1), (0, 255, 255), (0, 13, 10)])
def test_a_given_mask_is_kept_and_its_sides_told_by_position(chest, values):
    mask = Grid.of(chest.ct).image(np.array(values, np.uint8)[array(chest.lungs)])
    lungs = lungs_from_mask(chest.ct, scan_from_image(chest.ct).from_input_grid(sitk.DICOMOrient(mask, "RAS")))
    np.testing.assert_array_equal(array(lungs.labels), array(chest.lungs))
    assert lungs.method == "given" and lungs.carina


def test_sections_lie_where_the_paper_puts_them():
    grid = Grid((-100, -80, 0), (4, 4, 2), (50, 40, 150))
    x, y, z = np.moveaxis(points_of(grid), -1, 0)
    dome = np.where(x < 0, 80, 65) - ((np.abs(x) - 60) ** 2 + y**2) / 150
    labels = grid.image(((z > dome) & (z <= 280) & (np.abs(x) > 20)) * np.where(x < 0, 1, 2).astype(np.uint8))
    assert section_levels(labels, 190) == pytest.approx({"upper": 210, "middle": 170, "lower": 90}, abs=2)
    assert section_levels(labels) == pytest.approx({"upper": 200, "middle": 160, "lower": 90}, abs=2)
    upper, middle, lower = section_levels(labels[:, :, 100:], 190).values()
    assert 280 > upper > middle > lower > 200


def test_the_command_writes_the_mask_on_a_prone_feet_first_grid(tmp_path, chest, found):
    stored = sitk.DICOMOrient(chest.ct, "LAI")
    assert main(["lungs", str(save(tmp_path / "ct", ct_slices(stored))), "--out", str(tmp_path / "m.nii.gz")]) == 0
    mask = sitk.ReadImage(tmp_path / "m.nii.gz")
    assert Grid.of(mask).matches(Grid.of(stored))
    np.testing.assert_array_equal(array(sitk.DICOMOrient(mask, "LPS")), array(found.labels))


def test_a_site_adds_its_own_atlases(tmp_path, chest, monkeypatch, capsys):
    sitk.WriteImage(chest.ct, tmp_path / "whole.nrrd")
    sitk.WriteImage(chest.lungs, tmp_path / "mask.nrrd")
    sitk.WriteImage(chest.ct[:, :, 70:], tmp_path / "cut.nrrd")
    for name, rows in (("good", "whole.nrrd;mask.nrrd"), ("bad", "cut.nrrd;")):
        (tmp_path / f"{name}.csv").write_text(f"Image;Lungs\n{rows}\n")
        status = main(["train", "atlas", str(tmp_path / f"{name}.csv"), "--out", str(tmp_path / f"{name}.npz")])
        assert status == (name == "bad")
    assert "line 2: The scan cuts off" in capsys.readouterr().err
    monkeypatch.setenv("ILDCAD_ATLASES", str(tmp_path / "good.npz"))
    *shipped, own = available_atlases()
    assert len(shipped) == 5
    volume_ml = np.count_nonzero(array(chest.lungs)) * Grid.of(chest.ct).voxel_ml
    assert np.count_nonzero(own.labels) * own.grid.voxel_ml == pytest.approx(volume_ml, rel=0.03)


@pytest.mark.parametrize("name", ["baseline", "followup"])
def test_real_lungs_match_their_reference_masks(data, name):
    labels = segment_lungs(read_ct(data / f"registration/{name}.mha").image).labels
    assert_sides(labels, sitk.ReadImage(data / f"registration/{name}_mask.mha"), 0.98)


def test_thick_slices_in_two_kernels_give_one_mask(data):
    paths = (data / "ct/lung-pet-ct-dx-a0002" / name for name in ("b70f-dicom", "b40f.nii.gz"))
    sharp, soft = (segment_lungs(read_ct(path).image).labels for path in paths)
    assert_sides(sharp[:, 54:442], soft, 0.98)


@pytest.mark.parametrize("name", ["tilted-phantom", "enhanced-multiframe"])
def test_real_heads_are_refused(data, name):
    with pytest.raises(InputError, match="No lungs"):
        segment_lungs(read_ct(data / "ct" / name).image)
