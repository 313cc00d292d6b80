"""Radiographs as users really save them give the clean file's result, or a message that names the cause."""

import struct
import zipfile
import zlib

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset

from ildcad.errors import InputError
from ildcad.io.radiographs import radiograph_from_image, read_mask, read_radiograph
from ildcad.radiograph.chest import find_chest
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


def voi_table():
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 12])
    table.add_new("LUTData", "US", [level**2 // 4096 for level in range(4096)])
    return [table]


DICOM_VARIANTS = {
    "MONOCHROME1": (lambda p: 4095 - p, {"photometric": "MONOCHROME1"}),
    "inverse shape": (lambda p: 4095 - p, {"PresentationLUTShape": "INVERSE"}),
    "both inversions": (lambda p: 4095 - p, {"photometric": "MONOCHROME1", "PresentationLUTShape": "INVERSE"}),
    "negative slope": (lambda p: 4095 - p, {"RescaleSlope": -1, "RescaleIntercept": 4095}),
    "rescaled": (lambda p: 2 * p + 200, {"bits": 15, "RescaleSlope": 0.5, "RescaleIntercept": -100}),
    "window": (lambda p: p, {"WindowCenter": 500, "WindowWidth": 200}),
    "VOI table": (lambda p: p, {"VOILUTSequence": voi_table()}),
    "imager spacing": (lambda p: p, {"PixelSpacing": None, "ImagerPixelSpacing": [PIXEL_MM, PIXEL_MM]}),
    "zero beside imager spacing": (lambda p: p, {"PixelSpacing": [0, 0], "ImagerPixelSpacing": [PIXEL_MM, PIXEL_MM]}),
    "RLE": (lambda p: p, {"syntax": uid.RLELossless}),
    "JPEG-LS": (lambda p: 4095 - p, {"syntax": uid.JPEGLSLossless, "photometric": "MONOCHROME1"}),
    "mirrored": (lambda p: p[:, ::-1], {"PatientOrientation": ["R", "F"]}),
    "on its side": (lambda p: p.T[:, ::-1], {"PatientOrientation": ["H", "L"]}),
    "empty identifiers": (lambda p: p, {"StudyInstanceUID": "", "StudyDate": "", "PatientID": ""}),
}


@pytest.mark.parametrize("name", DICOM_VARIANTS)
def test_a_dicom_variant_reads_as_exactly_the_clean_pixels(tmp_path, pixels, name):
    change, tags = DICOM_VARIANTS[name]
    radiograph = read_radiograph(write_dicom(tmp_path / "no suffix é", change(pixels), **tags))
    np.testing.assert_array_equal(radiograph.pixels, pixels)
    assert radiograph.image.GetSpacing() == pytest.approx((PIXEL_MM, PIXEL_MM))
    assert array(radiograph.on_input_grid(radiograph.image)).shape == change(pixels).shape


@pytest.mark.parametrize(("codec", "syntax"), [("JPEG", uid.JPEGLosslessSV1), ("JPEG2000", uid.JPEG2000Lossless)])
def test_jpeg_lossless_and_2000_are_decoded(tmp_path, pixels, codec, syntax):
    image = sitk.GetImageFromArray(pixels)
    image.SetMetaData("0008|0060", "CR")
    sitk.WriteImage(image, tmp_path / "a.dcm", useCompression=True, compressor=codec)
    assert pydicom.dcmread(tmp_path / "a.dcm").file_meta.TransferSyntaxUID == syntax
    np.testing.assert_array_equal(read_radiograph(tmp_path / "a.dcm").pixels, pixels)


@pytest.mark.parametrize(
    ("bits", "change"),
    [(8, lambda p: p // 16), (15, lambda p: p * 8), (16, lambda p: p * 3 + 40000), (12, lambda p: 64 * np.sqrt(p))],
)
def test_bit_depth_exposure_and_tone_curve_do_not_matter(tmp_path, pixels, clean, bits, change):
    assert_same(detect(read_radiograph(write_dicom(tmp_path / "a.dcm", change(pixels), bits))), clean)


def test_unequal_spacing_is_rows_first_in_dicom(tmp_path, pixels, clean):
    path = write_dicom(tmp_path / "a.dcm", pixels.repeat(2, axis=1), PixelSpacing=[PIXEL_MM, PIXEL_MM / 2])
    found = detect(read_radiograph(path))
    assert_same(found, clean, lambda result: result[:, ::2])
    areas = [[region.area_cm2 for region in detection.region_scores] for detection in (found, clean)]
    np.testing.assert_allclose(*areas, rtol=0.04)


@pytest.mark.parametrize("spacing", [None, [0, 0], [1, 1], [0.01, 0.01], [5, 5]])
def test_a_missing_or_implausible_pixel_size_is_estimated_and_flagged(tmp_path, pixels, spacing):
    chest = find_chest(read_radiograph(write_dicom(tmp_path / "a.dcm", pixels, PixelSpacing=spacing)))
    assert chest.pixel_mm == pytest.approx([PIXEL_MM, PIXEL_MM], rel=0.15)
    assert any("estimated" in caution for caution in chest.cautions)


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


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_sixteen_bit_pictures_keep_their_depth(tmp_path, pixels, suffix):
    Image.fromarray(pixels * 16).save(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(read_radiograph(tmp_path / f"a.{suffix}").pixels, pixels * 16)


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


def test_a_study_gives_its_frontal_view_from_a_folder_or_a_zip(tmp_path, pixels):
    (tmp_path / "study").mkdir()
    files = [write_dicom(tmp_path / "study/1", pixels.T, ViewPosition="LL"), write_dicom(tmp_path / "study/2", pixels)]
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        for file in files:
            archive.write(file, file.name)
    for path in ("study", "study.zip"):
        np.testing.assert_array_equal(read_radiograph(tmp_path / path).pixels, pixels)
    write_dicom(tmp_path / "study/3", pixels)
    with pytest.raises(InputError, match="holds 2 radiographs"):
        read_radiograph(tmp_path / "study")


def test_an_ap_view_is_scored_and_flagged(tmp_path, pixels, clean):
    found = detect(read_radiograph(write_dicom(tmp_path / "a.dcm", pixels, ViewPosition="AP")))
    assert found.score == pytest.approx(clean.score)
    assert any("is an AP view" in caution for caution in found.chest.cautions)


def test_a_mask_of_another_size_is_refused(tmp_path, clean):
    Image.new("L", (200, 100)).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match="200 x 100 pixels, but the radiograph is"):
        read_mask(tmp_path / "mask.png", clean.chest.radiograph)


@pytest.mark.parametrize(("tags", "message"), [({"ViewPosition": "RL"}, "lateral view"), ({"Modality": "CT"}, "is CT")])
def test_tags_that_rule_out_a_frontal_radiograph_are_believed(tmp_path, pixels, tags, message):
    with pytest.raises(InputError, match=message):
        read_radiograph(write_dicom(tmp_path / "a.dcm", pixels, **tags))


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


@pytest.mark.parametrize("suffix", ["dcm", "png", "jpg", "tif", "nrrd", "mha", "nii", "nii.gz"])
def test_a_truncated_file_is_refused(tmp_path, pixels, suffix):
    path = tmp_path / f"a.{suffix}"
    sitk.WriteImage(sitk.GetImageFromArray((pixels // 16).astype(np.uint8)), path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="truncated"):
        read_radiograph(path)


def test_an_absurd_size_is_refused_from_the_header(tmp_path, pixels):
    write_dicom(tmp_path / "a.dcm", pixels, Rows=60000, Columns=60000)
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: float\ndimension: 2\nsizes: 90000 90000\nencoding: raw\nendian: little\n\n"
    )
    Image.new("L", (9, 9)).save(tmp_path / "a.png")
    png, size = (tmp_path / "a.png").read_bytes(), b"IHDR" + struct.pack(">IIBBBBB", 90000, 90000, 8, 0, 0, 0, 0)
    (tmp_path / "a.png").write_bytes(png[:12] + size + struct.pack(">I", zlib.crc32(size)) + png[33:])
    for suffix in ("dcm", "nrrd", "png"):
        with pytest.raises(InputError, match="limit of 100,000,000"):
            read_radiograph(tmp_path / f"a.{suffix}")
