"""A radiograph's DICOM results, checked by other people's programs: dciodvfy, Orthanc and highdicom's readers."""

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from ildcad.errors import InputError
from ildcad.export.radiograph import export_detection, export_reference
from ildcad.io.radiographs import read_radiograph
from ildcad.radiograph.detection import detect
from ildcad.report.radiograph import write_radiograph_report
from Testing.unit.dicom_checks import errors_in, items
from Testing.unit.radiograph_files import PIXEL_MM, write_dicom

IDENTITY = {"PatientID": "phantom-1", "PatientName": "Fantôme^Ü", "SpecificCharacterSet": "ISO_IR 100"}


@pytest.fixture(scope="module")
def radiograph(tmp_path_factory, patient):
    """Stored mirrored and as a negative, so that a result which is not put back shows."""
    folder = tmp_path_factory.mktemp("radiograph")
    pixels = 4095 - sitk.GetArrayFromImage(patient.radiograph)[10:, ::-1]
    study = {"StudyInstanceUID": uid.generate_uid(), "SeriesInstanceUID": uid.generate_uid(), "StudyDate": "20200131"}
    tags = IDENTITY | study | {"PatientOrientation": ["R", "F"]}
    source = write_dicom(folder / "source.dcm", pixels, photometric="MONOCHROME1", **tags)
    detection = detect(read_radiograph(source))
    export_detection(detection, source, folder / "dicom")
    return source, detection, folder / "dicom"


def test_a_radiographs_objects_are_valid(radiograph):
    assert errors_in(radiograph[2]) == set()


def test_a_pacs_files_a_radiographs_results_in_its_study(radiograph, orthanc):
    source, _, folder = radiograph
    for file in (source, *folder.iterdir()):
        orthanc("instances", file.read_bytes())
    [study] = orthanc("studies?expand")
    assert study["PatientMainDicomTags"]["PatientName"] == IDENTITY["PatientName"]
    modalities = sorted(orthanc(f"series/{series}")["MainDicomTags"]["Modality"] for series in study["Series"])
    assert modalities == ["CR", "OT", "OT", "SEG", "SR"]


def test_read_back_the_objects_lie_on_the_radiograph(radiograph):
    source, detection, folder = radiograph
    instance = pydicom.dcmread(source).SOPInstanceUID
    segments = hd.seg.segread(folder / "segmentation.dcm")
    lungs = segments.get_pixels_by_source_instance([instance], segment_numbers=[1, 2], combine_segments=True)
    np.testing.assert_array_equal(lungs[0], detection.chest.labels[:, ::-1])

    mapped = hd.imread(folder / "probability.dcm").get_frame(1)
    np.testing.assert_allclose(mapped, sitk.GetArrayFromImage(detection.probability)[:, ::-1], atol=6e-4)
    place = hd.spatial.PixelToReferenceTransformer.for_image(pydicom.dcmread(folder / "probability.dcm"), 1)
    np.testing.assert_allclose(place(np.array([[400, 300]]))[0], [400 * PIXEL_MM, 300 * PIXEL_MM, 0])

    report = pydicom.dcmread(folder / "report.dcm")
    found = [
        item.MeasuredValueSequence[0].NumericValue
        for name in ("Image", "Region")
        for item in items(report, f"{name} score")
    ]
    assert found == pytest.approx([detection.score, *(region.score for region in detection.region_scores)], abs=1e-4)


@pytest.mark.filterwarnings("ignore:Invalid value for VR")
def test_an_anonymised_radiograph_still_exports_into_one_study(tmp_path, patient, radiograph):
    pixels = sitk.GetArrayFromImage(patient.radiograph)[10:]
    source = write_dicom(tmp_path / "source.dcm", pixels, StudyInstanceUID="", StudyDate="00000000", PatientSex="X")
    chest = radiograph[1].chest
    export_detection(radiograph[1], source, tmp_path / "dicom")
    export_reference(chest, 3 * (chest.lungs == 2), source, tmp_path / "reference")
    assert errors_in(tmp_path / "dicom") | errors_in(tmp_path / "reference") == set()
    assert len({pydicom.dcmread(file).StudyInstanceUID for file in tmp_path.glob("*/*.dcm")}) == 1
    labels = [item.SegmentLabel for item in pydicom.dcmread(tmp_path / "reference/segmentation.dcm").SegmentSequence]
    assert labels == ["Right lung", "Left lung", "Abnormal, subtle"]


def test_a_picture_has_no_study_to_export_to(tmp_path, radiograph):
    with pytest.raises(InputError, match="not DICOM"):
        export_detection(radiograph[1], tmp_path / "chest.png", tmp_path)


def test_the_radiograph_report_is_one_page_whatever_the_case_is_called(tmp_path, radiograph):
    write_radiograph_report(radiograph[1], r"=A1 $\frac{$ <b>", tmp_path / "report.pdf")
    assert b"/Count 1 " in (tmp_path / "report.pdf").read_bytes()
