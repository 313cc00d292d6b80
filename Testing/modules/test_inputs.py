"""Files as users bring them, loaded as Slicer loads them, through the modules."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from PIL import Image
from pydicom.misc import is_dicom
from PySide6.QtCore import QLocale

from ildcad.io.ct import read_labels, scan_from_image
from ildslicer import segmentations
from Testing.inputs import radiographs, scans
from Testing.inputs.radiographs import RADIOGRAPHS, clean_pixels
from Testing.inputs.scans import SCANS
from Testing.inputs.variant import in_slicer
from Testing.unit.ct_files import array, ct_slices, save
from Testing.unit.radiograph_files import write_dicom

ASKED_ABOUT = ("another patient", "dated first")


def load(user, path):
    if path.is_file() and not is_dicom(path):
        return slicer.util.loadVolume(str(path))
    return user.app.dicomDatabase().load_series(list(path.iterdir()) if path.is_dir() else [path], "2: Chest")


def analyse(user, path):
    module = user.open_module("ILDRadiographCAD")
    user.choose(module.inputs.ui.radiographSelector, load(user, path))
    user.run(module, module.inputs.ui.analyzeButton)
    return module


def compare(user, baseline, followup):
    module = user.open_module("ILDProgression")
    user.choose(module.inputs.ui.baselineSelector, load(user, baseline))
    user.choose(module.inputs.ui.followupSelector, load(user, followup))
    user.run(module, module.inputs.ui.compareButton)
    return module


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return scans.write_baseline(tmp_path_factory.mktemp("baseline"))


@pytest.mark.parametrize("name", in_slicer(RADIOGRAPHS))
def test_analyze(user, tmp_path, name):
    variant = RADIOGRAPHS[name]
    module = analyse(user, variant.write(tmp_path, clean_pixels()))
    case, message = module.analysis.case, module.jobs.message.text
    if variant.refused:
        assert variant.refused in message and "--" not in message and not case.has_result
    else:
        assert case.has_result, message
        radiographs.assert_as_clean(case.summary, variant)
        assert variant.flagged in module.results.ui.cautionsLabel.text


@pytest.mark.parametrize("name", in_slicer(SCANS))
def test_compare(user, tmp_path, baseline, name):
    variant = SCANS[name]
    user.answers.extend([False] * (name in ASKED_ABOUT))
    module = compare(user, baseline, variant.write(tmp_path, scans.pair().followup))
    case, message = module.comparing.case, " ".join([module.jobs.message.text, *user.dialogs])
    if variant.refused:
        assert variant.refused in message and "--" not in message and not case.has_result
    else:
        assert case.has_result, message
        scans.assert_as_clean(case.summary, variant)
        assert variant.flagged in module.verdicts.ui.cautionsLabel.text


def test_another_kernel_dose_breath_and_thickness_is_stable(user, tmp_path):
    pair = [save(tmp_path / str(number), ct_slices(ct)) for number, ct in enumerate(scans.stable_pair())]
    assert compare(user, *pair).verdicts.ui.verdictLabel.text == "Stable"


@pytest.mark.parametrize("values", [(0, 255, 255), (0, 2, 1)])
def test_a_png_lung_mask_keeps_its_sides_whatever_its_values(user, tmp_path, values):
    module = analyse(user, write_dicom(tmp_path / "chest.dcm", clean_pixels()))
    case = module.analysis.case
    regions, found = case.summary["regions"], segmentations.labels_from_segmentation(case.lungs, case.image)[0]
    Image.fromarray(np.array(values, np.uint8)[found]).save(tmp_path / "mask.png")
    user.choose(module.options.ui.lungsSelector, slicer.util.loadVolume(str(tmp_path / "mask.png")))
    user.run(module)
    assert case.given_lungs and case.summary["regions"] == regions, module.jobs.message.text


def test_overlapping_segments_that_slicer_saved_are_one_mask(user, tmp_path):
    lungs, scan = scans.pair().baseline_lungs, scan_from_image(scans.pair().baseline)
    node = segmentations.segmentation_from_labels(lungs == 1, {1: ("right", (1, 0, 0))}, "mask")
    other = segmentations.segmentation_from_labels(
        sitk.BinaryDilate(lungs == 2, (12, 0, 0)) * 2, {2: ("", (0, 1, 0))}, ""
    )
    node.GetSegmentation().CopySegmentFromSegmentation(other.GetSegmentation(), "2")
    storage = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(tmp_path / "mask.seg.nrrd"))
    assert storage.WriteData(node) and sitk.ReadImage(storage.GetFileName()).GetNumberOfComponentsPerPixel() == 2
    assert array(read_labels(tmp_path / "mask.seg.nrrd", scan))[array(lungs) > 0].all()


def test_a_decimal_comma_locale_changes_nothing(user, tmp_path):
    QLocale.setDefault(QLocale("de_DE"))
    try:
        module = analyse(user, write_dicom(tmp_path / "chest.dcm", clean_pixels()))
        summary = module.analysis.case.summary
        user.save_and_reopen(tmp_path / "scene.mrb")
    finally:
        QLocale.setDefault(QLocale.c())
    assert module.analysis.case.summary == summary
    radiographs.assert_as_clean(summary, RADIOGRAPHS["RLE"])
