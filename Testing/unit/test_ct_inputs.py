"""Reading CT, voxel by voxel. ``test_inputs_by_command.py`` takes many more forms to the verdict."""

import copy
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom.dataset import FileMetaDataset

from ildcad.errors import InputError
from ildcad.io import dicom
from ildcad.io.ct import is_ct, read_ct, scan_from_image
from ildcad.io.ct_series import SeveralSeriesError
from ildcad.io.grid import Grid
from ildcad.io.identity import Identity, MismatchError, refuse_mismatched
from Testing.inputs.scans import padded, tagged_padding, whole_study
from Testing.unit.ct_files import array, assert_same, ct_slice, ct_slices, phantom, save


@pytest.fixture(scope="module")
def ct():
    return phantom((4.0, 4.5, 8.0)).ct


def refused(path, cause):
    with pytest.raises(InputError, match=cause):
        read_ct(path)


def written(image, path):
    sitk.WriteImage(image, path)
    return path


def test_a_shuffled_series_without_suffixes_or_uids_is_the_volume(tmp_path, ct):
    scan = read_ct(save(tmp_path / "Thorax ü 胸", ct_slices(ct, StudyDate="", SeriesInstanceUID="")))
    assert_same(scan.image, ct)
    assert not scan.cautions and scan.identity == Identity() and is_ct(tmp_path)


@pytest.mark.parametrize("orientation", ["LPI", "RAS", "RAI", "RPI", "LIP", "PIR", "SAL"])
@pytest.mark.parametrize("name", ["dicom", "ct.nii.gz", "ct.nrrd", "ct.mha"])
def test_every_orientation_reads_alike_and_results_go_back_voxel_for_voxel(tmp_path, ct, orientation, name):
    stored = sitk.DICOMOrient(ct, orientation)
    path = save(tmp_path, ct_slices(stored)) if name == "dicom" else written(stored, tmp_path / name)
    scan = read_ct(path)
    assert_same(scan.image, ct)
    back = scan.on_input_grid(scan.image, labels=True)
    # DICOM slices have no order of their own: they are stacked along their normal.
    assert_same(sitk.DICOMOrient(back, orientation) if name == "dicom" else back, stored)


@pytest.mark.parametrize("seed", range(6))
def test_a_ramp_keeps_its_place_in_any_oblique_grid(seed):
    random = np.random.default_rng(seed)
    direction = np.linalg.qr(random.normal(size=(3, 3)))[0]
    origin, spacing, slope = random.uniform(-300, 300, 3), random.uniform(2, 5, 3), random.uniform(4, 6, 3)
    offsets = (np.indices((30, 30, 30))[::-1].T.swapaxes(0, 2) - 14.5) * spacing @ direction.T
    grid = Grid(tuple(origin), tuple(spacing), (30, 30, 30), tuple(direction.ravel()))
    scan = scan_from_image(grid.image(offsets @ slope - 250))
    centre = origin + direction @ (14.5 * spacing)
    for offset in random.uniform(-12, 12, (10, 3)):
        index = scan.image.TransformPhysicalPointToContinuousIndex((centre + offset).tolist())
        assert scan.image.EvaluateAtContinuousIndex(index) == pytest.approx(offset @ slope - 250, abs=2)
    assert Grid.of(scan.on_input_grid(scan.image)).matches(grid)


def test_slope_window_and_monochrome1_leave_hounsfield_units_alone(tmp_path, ct):
    slices = ct_slices(ct, RescaleSlope=0.5, WindowCenter=40, WindowWidth=400)
    for dataset in slices:
        dataset.set_pixel_data(2 * dataset.pixel_array.astype(np.uint16), "MONOCHROME1", 15)
    assert_same(read_ct(save(tmp_path, slices)).image, ct)


def test_files_without_a_preamble_are_read(tmp_path, ct):
    for number, dataset in enumerate(ct_slices(ct)):
        dataset.file_meta = FileMetaDataset()
        dataset.save_as(tmp_path / str(number), implicit_vr=True)
    assert_same(read_ct(tmp_path).image, ct)


@pytest.mark.parametrize(("limit", "cause"), [("MAX_FILES", "more than 10 files"), ("MAX_UNZIPPED_BYTES", "unpacks")])
def test_a_zip_past_a_limit_is_refused(tmp_path, ct, monkeypatch, limit, cause):
    shutil.make_archive(tmp_path / "ct", "zip", save(tmp_path / "ct", ct_slices(ct)))
    monkeypatch.setattr(dicom, limit, 10)
    refused(tmp_path / "ct.zip", cause)


@pytest.mark.parametrize("padding_hu", [-2000, -2048, -3024, 0, 3071])
def test_padding_becomes_air(tmp_path, ct, padding_hu):
    expected = padded(-1024)(ct)
    assert_same(read_ct(series := tagged_padding(padding_hu)(tmp_path, ct)).image, expected)
    assert_same(scan_from_image(padded(padding_hu)(ct), dicom_file=series / "IM0").image, expected)


NOT_HOUNSFIELD = {
    "8-bit": lambda hu: np.clip((hu + 1000) / 5, 0, 255).astype(np.uint8),
    "offset by 1024": lambda hu: np.where(hu < -1010, -2000, hu + 1024).astype(np.int16),
    "normalised": lambda hu: (hu + 1024) / 4096,
    "air should be": lambda hu: hu - 1024,
    "blank": np.zeros_like,
}


@pytest.mark.parametrize("cause", NOT_HOUNSFIELD)
def test_other_units_are_refused(tmp_path, ct, cause):
    refused(written(Grid.of(ct).image(NOT_HOUNSFIELD[cause](array(ct))), tmp_path / "ct.nii"), cause)


def ball_slices(levels, tilt_degrees=0.0):
    """A ball of water, 60 mm in radius at the origin, on a table that moves along z."""
    down = np.array([0, np.cos(np.radians(tilt_degrees)), np.sin(np.radians(tilt_degrees))])
    slices = []
    for level in levels:
        corner = np.array([-90, 0, level]) - 90 * down
        points = corner + 2 * np.arange(91)[:, None, None] * down + 2 * np.arange(91)[:, None] * np.array([1, 0, 0])
        stored = 24 + 1000 * np.clip((62 - np.linalg.norm(points, axis=-1)) / 4, 0, 1)
        slices.append(ct_slice(stored.astype(np.int16), corner, (2, 2, 3), [1, 0, 0, *down]))
    return slices


@pytest.mark.parametrize(
    ("levels", "tilt_degrees"),
    [(np.arange(-75, 76, 3), -18.5), (np.r_[-75:0:1.5, 0:76:3], 0), (np.r_[-75:76:3, -15:15:3], 0)],
    ids=["gantry tilt", "uneven spacing", "duplicates"],
)
def test_a_ball_stays_a_ball(tmp_path, levels, tilt_degrees):
    scan = read_ct(save(tmp_path, ball_slices(levels, tilt_degrees)))
    z, y, x = np.meshgrid(*(Grid.of(scan.image).axis(axis) for axis in (2, 1, 0)), indexing="ij")
    radii, is_water = np.sqrt(x * x + y * y + z * z), array(scan.image) > -500
    assert is_water[radii < 59].all() and not is_water[radii > 61].any() and not scan.cautions


def test_missing_slices_keep_the_geometry_and_are_named(tmp_path, ct):
    slices = ct_slices(ct)
    scan = read_ct(save(tmp_path, slices[:10] + slices[13:30] + slices[31:]))
    levels = Grid.of(ct).axis(2)
    assert Grid.of(scan.image).matches(Grid.of(ct))
    np.testing.assert_allclose(scan.missing_mm, levels[[[9, 13], [29, 31]]])
    assert f"{levels[9]:.1f} and {levels[13]:.1f}" in scan.cautions[0]
    np.testing.assert_array_equal(array(scan.image)[13:30], array(ct)[13:30])


def test_spaced_hrct_is_refused(tmp_path, ct):
    spaced = sitk.Image(ct)
    spaced.SetSpacing((4, 4.5, 10))
    refused(save(tmp_path / "thin", ct_slices(spaced, SliceThickness=1)), "spaced HRCT")
    refused(written(spaced, tmp_path / "ct.nrrd"), "spaced HRCT")
    assert read_ct(save(tmp_path / "thick", ct_slices(spaced))).thickness_mm == 10


@pytest.fixture
def study(tmp_path, ct):
    return whole_study(tmp_path, ct)


def test_the_inspiratory_chest_series_is_taken(study, ct):
    assert_same(read_ct(study).image, ct)
    assert "expiratory" in read_ct(study, "3").cautions[0]


def test_several_series_that_fit_are_listed(study, ct):
    save(study, ct_slices(ct + 5, SeriesNumber=7, ConvolutionKernel="B70f"), "sharp")
    with pytest.raises(SeveralSeriesError, match=r"(?s)--series.*Thorax.*7: 44 slices every 8 mm, B70f") as caught:
        read_ct(study)
    assert len(caught.value.choices) == 2
    assert_same(read_ct(study, "7").image, ct + 5)


def test_two_volumes_under_one_series_are_never_mixed(tmp_path, ct):
    first, second = ct_slices(ct), ct_slices(ct + 30)
    refused(save(tmp_path / "untagged", first + second), "same positions")
    for number, slices in enumerate((first, second)):
        for dataset in slices:
            dataset.AcquisitionNumber = number
    assert_same(read_ct(save(tmp_path / "tagged", first + second), "2.2").image, ct + 30)
    assert_same(read_ct(save(tmp_path / "copied", first + copy.deepcopy(first))).image, ct)


def test_two_patients_in_one_folder_are_listed_without_their_ids(tmp_path, ct):
    slices = ct_slices(ct, PatientID="SECRET1") + ct_slices(ct, PatientID="SECRET2", SeriesDescription="exp")
    with pytest.raises(InputError, match="more than one patient") as caught:
        read_ct(save(tmp_path, slices))
    assert "SECRET" not in str(caught.value)


def test_what_is_not_ct_is_refused(tmp_path, ct):
    refused(save(tmp_path / "scout", ct_slices(ct, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])[:1]), "scout")
    refused(save(tmp_path / "mr", ct_slices(ct, Modality="MR")[:3]), "modality is MR")
    refused(written(sitk.Image(9, 9, sitk.sitkUInt8), tmp_path / "a.png"), "picture")
    refused(written(sitk.JoinSeries([ct, ct]), tmp_path / "4d.nii"), "several volumes")
    refused(save(tmp_path / "empty", []), "no DICOM image")
    refused(tmp_path / "absent", "does not exist")


@pytest.mark.parametrize("kept_bytes", [300, 3000])
def test_a_truncated_slice_is_refused(tmp_path, ct, kept_bytes):
    file = save(tmp_path, ct_slices(ct)) / "IM7"
    file.write_bytes(file.read_bytes()[:kept_bytes])
    refused(tmp_path, "IM7 is truncated")


def test_absurd_sizes_are_refused(tmp_path, ct):
    refused(save(tmp_path / "wide", ct_slices(ct, Rows=60_000, Columns=60_000)), "past the limit")
    slices = ct_slices(ct)
    slices[0].ImagePositionPatient = [0, 0, -1e9]
    refused(save(tmp_path / "long", slices), "past the limit")
    in_metres = sitk.Image(ct)
    in_metres.SetSpacing((0.004, 0.004, 0.008))
    refused(written(in_metres, tmp_path / "ct.nii"), "spacing")


def test_tags_come_along_with_an_image_in_memory(tmp_path, ct):
    file = save(tmp_path, ct_slices(ct, PatientID="7", ContrastBolusAgent="IV", ConvolutionKernel="B70f")[:1]) / "IM0"
    scan = scan_from_image(ct, dicom_file=file)
    assert (scan.identity.patient_id, scan.contrast_agent, scan.kernel) == ("7", True, "B70f")


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"patient_id": "1"}, {"patient_id": "2"}, "different patients"),
        ({"patient_name": "A^B"}, {"patient_name": "C^D"}, "different patients"),
        ({"study_date": "20240102"}, {"study_date": "20231231"}, "dated before"),
        ({"patient_id": "a1", "patient_name": "A^B"}, {"patient_id": "A1", "patient_name": "C^B"}, None),
        ({"patient_id": "1", "study_date": "20240102"}, {}, None),
        ({"patient_id": "1", "study_date": "20240102"}, {"patient_id": "ANONYMOUS", "study_date": "00010101"}, None),
    ],
)
def test_only_tags_that_both_scans_hold_can_refuse_a_pair(first, second, cause):
    if cause:
        with pytest.raises(MismatchError, match=cause):
            refuse_mismatched(Identity(**first), Identity(**second))
    else:
        assert refuse_mismatched(Identity(**first), Identity(**second)) is None


def test_real_dicom_matches_its_nifti_twin_and_itk(data):
    folder = data / "ct/lung-pet-ct-dx-a0002"
    sharp, soft = read_ct(folder / "b70f-dicom").image, read_ct(folder / "b40f.nii.gz").image
    assert Grid.of(sharp[:, 54:442]).matches(Grid.of(soft))
    assert_same(
        sharp, sitk.Cast(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder / "b70f-dicom")), 2)
    )


def test_the_real_tilted_series_is_taken_and_its_localizer_refused(data):
    assert read_ct(data / "ct/tilted-phantom").input_grid.spacing[2] == pytest.approx(2.5)
    refused(data / "ct/tilted-phantom/localizer", "scout")
