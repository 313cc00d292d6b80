"""Reading radiographs, pixel by pixel. ``test_inputs_by_command.py`` takes many more forms to the result."""

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from ildcad.errors import InputError
from ildcad.io.radiographs import radiograph_from_image, read_mask, read_radiograph
from ildcad.radiograph.detection import detect
from ildcad.simulation.projection import ConeBeam, simulated_radiograph
from Testing.unit.radiograph_files import PIXEL_MM, write_dicom


@pytest.fixture(scope="module")
def pixels(patient):
    """12 bits, and not square, so that swapped axes show."""
    return sitk.GetArrayFromImage(patient.radiograph)[10:-10]


@pytest.fixture(scope="module")
def clean(pixels):
    return detect(radiograph_from_image(sitk.GetImageFromArray(pixels), (PIXEL_MM, PIXEL_MM)))


def array(image):
    return sitk.GetArrayFromImage(image).squeeze()


def assert_same(found, clean, undo=lambda result: result):
    lungs, expected = undo(array(found.chest.lungs)), clean.chest.labels
    assert ((lungs == expected) & (expected > 0)).sum() / ((lungs > 0) | (expected > 0)).sum() > 0.96
    difference = undo(array(found.probability)) - array(clean.probability)
    assert np.abs(difference[(lungs > 0) & (expected > 0)]).mean() < 0.04
    assert found.score == pytest.approx(clean.score, abs=0.05)


def test_unequal_spacing_is_rows_first_in_dicom(tmp_path, pixels, clean):
    path = write_dicom(tmp_path / "a.dcm", pixels.repeat(2, axis=1), PixelSpacing=[PIXEL_MM, PIXEL_MM / 2])
    found = detect(read_radiograph(path))
    assert_same(found, clean, lambda result: result[:, ::2])
    areas = [[region.area_cm2 for region in detection.region_scores] for detection in (found, clean)]
    np.testing.assert_allclose(*areas, rtol=0.04)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "png"), ("RGB", "png"), ("RGBA", "png"), ("P", "png"), ("LA", "tif")]
)
def test_colour_modes_read_as_grey_and_dpi_is_ignored(tmp_path, pixels, mode, suffix):
    grey = (pixels // 16).astype(np.uint8)
    picture = Image.fromarray(255 - grey if mode == "P" else grey).convert(mode)
    if mode == "P":
        picture.putpalette(np.arange(255, -1, -1).repeat(3).tolist())
    picture.save(tmp_path / f"a.{suffix}", dpi=(30, 30))
    radiograph = read_radiograph(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(radiograph.pixels, grey)
    assert not radiograph.has_spacing


def test_exif_rotation_is_applied(tmp_path, pixels):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pixels // 16).astype(np.uint8)).save(tmp_path / "a.jpg", exif=exif, quality=98)
    assert np.abs(read_radiograph(tmp_path / "a.jpg").pixels - pixels // 16).mean() < 1


@pytest.mark.parametrize("level", [0, 4095])
def test_wide_collimation_borders_do_not_matter(pixels, clean, level):
    padded = np.pad(pixels, ((300, 500), (100, 700)), constant_values=level)
    found = detect(radiograph_from_image(sitk.GetImageFromArray(padded)))
    assert_same(found, clean, lambda result: result[300:-500, 100:-700])


@pytest.mark.parametrize("change", [np.rot90, lambda p: p[::-1, ::-1], lambda p: 4095 - p])
def test_an_untagged_turn_or_negative_is_corrected_and_flagged(pixels, clean, change):
    found = detect(radiograph_from_image(sitk.GetImageFromArray(change(pixels))))
    assert_same(found, clean)
    assert any("turned or as a negative" in caution for caution in found.chest.cautions)
    restored = array(found.chest.radiograph.on_input_grid(found.chest.radiograph.image))
    assert abs(np.corrcoef(restored.ravel(), change(pixels).ravel())[0, 1]) == pytest.approx(1)


@pytest.mark.parametrize("code", ["LPS", "RAS", "PLI", "ARS", "SRA", "LSP", "IPR"])
def test_any_orientation_of_a_volume_file_stands_upright_and_is_written_back_in_place(tmp_path, pixels, code):
    image = sitk.GetImageFromArray(pixels[None])
    image.SetSpacing((0.8, 0.9, 1))
    image.SetOrigin((12, -30, 7))
    sitk.WriteImage(sitk.DICOMOrient(image, code), tmp_path / "a.nii.gz")
    sitk.WriteImage(image > 2000, tmp_path / "mask.nrrd")
    radiograph, stored = read_radiograph(tmp_path / "a.nii.gz"), sitk.ReadImage(tmp_path / "a.nii.gz", sitk.sitkFloat32)
    np.testing.assert_array_equal(radiograph.pixels, pixels)
    assert radiograph.image.GetSpacing() == pytest.approx((0.8, 0.9))
    np.testing.assert_array_equal(array(read_mask(tmp_path / "mask.nrrd", radiograph)), pixels > 2000)
    assert not array(radiograph.on_input_grid(radiograph.image) - stored).any()  # ITK refuses differing geometry


def test_two_frontal_views_are_not_chosen_between(tmp_path, pixels):
    for name in "12":
        write_dicom(tmp_path / name, pixels)
    with pytest.raises(InputError, match="holds 2 radiographs"):
        read_radiograph(tmp_path)


def test_a_mask_of_another_size_is_refused(tmp_path, clean):
    Image.new("L", (200, 100)).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match="200 x 100 pixels, but the radiograph is"):
        read_mask(tmp_path / "mask.png", clean.chest.radiograph)


def test_untagged_images_that_are_not_frontal_chests_are_refused(patient):
    lateral = simulated_radiograph(patient.ct, ConeBeam(patient.beam.centre_mm, turn_degrees=(0, 0, 90)))
    noise = sitk.GetImageFromArray(np.random.default_rng(0).random((300, 300)))
    axial = patient.ct[:, :, patient.ct.GetDepth() // 2]
    for image, message in [
        *((image, "No frontal chest") for image in (lateral, noise, axial)),
        (0 * noise, "blank"),
        (patient.ct, "not a single picture"),
    ]:
        with pytest.raises(InputError, match=message):
            detect(radiograph_from_image(image))
