"""A comparison's DICOM results, checked by programs that we did not write."""

import json

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from ildcad.io.grid import Grid
from ildcad.simulation.pairs import phantom_pair
from Testing.unit.command_line import ildcad
from Testing.unit.ct_files import array, ct_slices, dice, enhanced, save
from Testing.unit.dicom_checks import errors_in, items
from Testing.unit.radiograph_files import write_dicom

PATIENT = {"PatientID": "phantom-1", "PatientName": "Phantom^One"}


def study(date):
    uids = {keyword: uid.generate_uid() for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")}
    return PATIENT | uids | {"StudyDate": date}


@pytest.fixture(scope="module")
def pair():
    return phantom_pair("progression", (2, 2, 5))


def compared(folder):
    scans = [folder / name for name in ("baseline", "followup")]
    assert ildcad("compare", *scans, "--dicom", "--out", folder / "out") == 0
    return folder


@pytest.fixture(scope="module")
def exported(tmp_path_factory, pair):
    """The baseline is stored prone and feet first, and the follow-up as one multi-frame file."""
    folder = tmp_path_factory.mktemp("export")
    save(folder / "baseline", ct_slices(sitk.DICOMOrient(pair.baseline, "LAI"), **study("20200131")))
    save(folder / "followup", [enhanced(ct_slices(pair.followup)[::-1], **study("20210131"))])
    return compared(folder)


def on_grid(volume, image):
    """A highdicom volume, placed by its own geometry, on an image's grid."""
    placed = sitk.GetImageFromArray(np.ascontiguousarray(volume.array.T, np.float32))
    placed.SetOrigin(volume.position)
    placed.SetSpacing(volume.spacing)
    placed.SetDirection(volume.direction.ravel())
    return array(Grid.of(image).resample(placed, labels=True))


def test_the_objects_are_valid(exported):
    assert errors_in(exported / "out/dicom") == set()


def test_a_pacs_files_each_object_in_its_scans_study(exported, orthanc):
    for file in (*exported.glob("*/IM*"), *exported.glob("out/dicom/*")):
        orthanc("instances", file.read_bytes())
    filed = {
        own["MainDicomTags"]["StudyDate"]: sorted(
            orthanc(f"series/{s}")["MainDicomTags"]["Modality"] for s in own["Series"]
        )
        for own in orthanc("studies?expand")
    }
    assert filed == {"20200131": ["CT", "OT", "SEG", "SEG"], "20210131": ["CT", "OT", "SEG", "SEG", "SR"]}
    assert len(orthanc("patients")) == 1


@pytest.mark.parametrize("name", ["baseline", "followup"])
def test_read_back_the_segments_lie_on_their_scan(exported, pair, name):
    lungs, extent = (hd.seg.segread(exported / f"out/dicom/{name}-{part}.dcm") for part in ("lungs", "extent"))
    ct = getattr(pair, name)
    right, left, disease = (
        on_grid(segments.get_volume(segment_numbers=[number], combine_segments=True), ct) > 0
        for segments, number in ((lungs, 1), (lungs, 2), (extent, 1))
    )
    assert np.median(array(ct)[right]) < -700 and np.median(array(ct)[left]) < -700
    assert np.nonzero(right)[2].mean() < np.nonzero(left)[2].mean()
    written = sitk.ReadImage(exported / f"out/{name}-extent.nrrd")
    assert dice(disease, array(Grid.of(ct).resample(written, labels=True)) > 0) == 1


def test_read_back_the_change_and_the_verdict_are_those_of_the_result(exported):
    change = sitk.ReadImage(exported / "out/change.nrrd")
    mapped = on_grid(hd.imread(exported / "out/dicom/change.dcm").get_volume(), change)
    np.testing.assert_allclose(100 * mapped, array(change), atol=0.1)
    verdicts = items(pydicom.dcmread(exported / "out/dicom/report.dcm"), "Verdict")
    result = json.loads((exported / "out/result.json").read_text())
    assert verdicts[0].ConceptCodeSequence[0].CodeMeaning == result["verdict"] == "progression"


def test_anonymised_scans_with_a_gap_still_export(tmp_path, pair):
    for name in ("baseline", "followup"):
        slices = ct_slices(getattr(pair, name), StudyInstanceUID="", StudyDate="")
        save(tmp_path / name, slices[:30] + slices[32:])
    folder = compared(tmp_path) / "out/dicom"
    assert errors_in(folder) == set()
    assert len({pydicom.dcmread(file).StudyInstanceUID for file in folder.iterdir()}) == 2


def test_transferred_lesions_are_filed_with_the_radiograph(tmp_path, patient):
    radiograph = write_dicom(tmp_path / "chest.dcm", array(patient.radiograph), **study("20200131"))
    sitk.WriteImage(patient.ct, ct := tmp_path / "ct.nrrd")
    sitk.WriteImage(patient.ct_lesions, lesions := tmp_path / "lesions.nrrd")
    assert ildcad("transfer", ct, radiograph, "--lesions", lesions, "--dicom", "--out", tmp_path / "out") == 0
    assert errors_in(tmp_path / "out/dicom") == set()
    source, segments = pydicom.dcmread(radiograph), hd.seg.segread(tmp_path / "out/dicom/segmentation.dcm")
    assert segments.StudyInstanceUID == source.StudyInstanceUID
    found = segments.get_pixels_by_source_instance([source.SOPInstanceUID], segment_numbers=[3]).squeeze()
    np.testing.assert_array_equal(found > 0, array(sitk.ReadImage(tmp_path / "out/reference.nrrd")).squeeze() > 0)
