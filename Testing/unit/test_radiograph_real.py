"""The shipped models on real radiographs."""

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy import ndimage

from ildcad.errors import InputError
from ildcad.io.radiographs import radiograph_from_image, read_radiograph
from ildcad.io.tables import read_table
from ildcad.radiograph.chest import find_chest
from ildcad.radiograph.detection import detect
from ildcad.radiograph.framing import resized


def test_lung_fields_agree_with_the_radiologists_mask_in_dense_disease(data):
    folder, name = data / "radiographs/lung-fields", "article-pneumocystis-cyst.png"
    labels = find_chest(read_radiograph(folder / "images" / name)).labels
    drawn = np.asarray(Image.open(folder / "masks/lung-without-heart" / name)) > 0
    assert 2 * (drawn & (labels > 0)).sum() / (drawn.sum() + (labels > 0).sum()) > 0.92
    assert np.nonzero(labels == 1)[1].mean() < np.nonzero(labels == 2)[1].mean()


@pytest.mark.parametrize("name", ["RG2_JLSN.dcm", "RG3_J2KI.dcm"])
def test_a_hip_and_a_leg_are_refused(data, name):
    with pytest.raises(InputError, match="No frontal chest"):
        find_chest(read_radiograph(data / "radiographs/dicom" / name))


def test_two_compressions_of_one_monochrome1_chest_agree(data):
    first, second = (detect(read_radiograph(data / f"radiographs/dicom/RG1_{c}.dcm")) for c in ("J2KI", "JLSN"))
    assert np.abs(sitk.GetArrayFromImage(first.probability - second.probability))[first.chest.labels > 0].mean() < 0.02
    assert [caution.split(";")[0] for caution in first.chest.cautions] == ["No pixel size is stated"]


@pytest.mark.parametrize("name", ["hannover-90986ce4", "hannover-c0f74558"])
def test_a_model_learnt_on_coarse_pixels_holds_on_fine_ones(data, name):
    radiograph = read_radiograph(data / f"radiographs/full-resolution/images/{name}.jpg")
    coarse = radiograph_from_image(sitk.GetImageFromArray(resized(radiograph.pixels, (800, 800))))
    scores = [[region.score for region in detect(image).region_scores] for image in (radiograph, coarse)]
    np.testing.assert_allclose(*scores, atol=0.06)


@pytest.mark.parametrize("gain", [0, 2], ids=["softened", "sharpened"])
def test_vendor_processing_does_not_make_normal_lungs_abnormal(data, gain):
    rows = read_table(data / "radiographs/nih/manifest.csv", ["image"])
    changes = []
    for row in [row for row in rows if row.text("label") == "No Finding"][:5]:
        pixels = read_radiograph(row.path("image")).pixels
        smooth = ndimage.gaussian_filter(pixels, 1.5)
        plain, processed = (
            detect(radiograph_from_image(sitk.GetImageFromArray(values))).score
            for values in (pixels, smooth + gain * (pixels - smooth))
        )
        changes.append(processed - plain)
    assert np.mean(np.abs(changes)) < 0.08


def test_widespread_disease_stands_out_from_clear_lungs(data):
    folder = data / "radiographs/full-resolution/images"
    clear, diseased = (detect(read_radiograph(folder / f"hannover-{name}.jpg")) for name in ("90986ce4", "c0f74558"))
    assert np.mean([r.score for r in clear.region_scores]) < 0.15 < np.mean([r.score for r in diseased.region_scores])
    assert clear.score < diseased.score
