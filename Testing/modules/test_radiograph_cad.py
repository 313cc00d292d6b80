import json

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicer
from PIL import Image

from ildcad.io.models import SHIPPED, read_model
from ildcad.io.radiographs import read_radiograph
from ildcad.radiograph.detection import detect
from ildcad.simulation.radiograph import phantom_patient
from ildslicer import volumes
from ildslicer.runner import runner

VIEW = "ILDRadiograph"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Röntgen bilder")
    patient = phantom_patient(voxel_mm=1.9)
    sitk.WriteImage(patient.radiograph, folder / "chest.nrrd")
    sitk.WriteImage(patient.lesions * 3, folder / "lesions.nrrd")
    pixels = sitk.GetArrayFromImage(sitk.RescaleIntensity(patient.radiograph, 0, 255)).astype(np.uint8)
    Image.fromarray(pixels).save(folder / "chest.png", dpi=(30, 30))
    Image.fromarray(pixels).convert("RGB").rotate(90).save(folder / "turned.png")
    return folder


@pytest.fixture
def cad(user):
    return user.open_module("ILDRadiographCAD")


def finish(user, cad):
    user.run(cad)
    return cad.analysis.case


def analyse(user, cad, node=None):
    if node:
        user.choose(cad.inputs.ui.radiographSelector, node)
    user.click(cad.inputs.ui.analyzeButton)
    case = finish(user, cad)
    assert case.has_result, cad.jobs.message.text
    return case


@pytest.fixture
def case(user, cad, files):
    return analyse(user, cad, slicer.util.loadVolume(str(files / "chest.nrrd")))


def scores(summary):
    return [summary["score"], *(region["score"] for region in summary["regions"])]


def is_grey(colour):
    return np.ptp(colour) <= 2


def test_the_button_gives_what_the_library_gives(case, cad, files):
    expected = detect(read_radiograph(files / "chest.nrrd")).summary()
    assert scores(case.summary) == pytest.approx(scores(expected), abs=1e-6)
    table = cad.results.ui.regionTable
    assert [table.item(2, column).text() for column in (0, 1)] == ["Right bottom", f"{scores(expected)[3]:.2f}"]


def test_the_chest_stands_upright_with_its_right_on_the_left(user, case):
    top, bottom, left_top = (user.view(VIEW).widget.position_of(case.boxes[n][:3]) for n in (1, 3, 5))
    assert top.y() < bottom.y()
    assert top.x() < left_top.x()


def test_sliders_and_the_key_redraw_without_a_job(user, cad, case, monkeypatch):
    monkeypatch.setattr(runner(), "submit", pytest.fail)
    view, point, ui = user.view(VIEW), case.boxes[2][:3], cad.results.ui
    user.enter_number(ui.thresholdSlider, 0)
    assert not is_grey(view.colour_at(point))
    assert is_grey(view.colour_at(np.add(case.boxes[0][:3], (0, 0, -60)))), "the heart is never coloured"
    user.press("o")
    assert is_grey(view.colour_at(point))
    user.press("o")
    assert not is_grey(view.colour_at(point))
    user.enter_number(ui.thresholdSlider, 1)
    assert is_grey(view.colour_at(point))
    assert not is_grey(view.pixels()[view.widget.height() // 2, -16]), "the legend is at the right edge"


def test_the_probability_under_the_cursor_is_shown(user, cad, case):
    user.view(VIEW).hover(point := case.boxes[2][:3])
    expected = volumes.snapshot(case.probability).in_world().EvaluateAtPhysicalPoint(volumes.flipped(point).tolist())
    assert float(cad.results.ui.cursorLabel.text) == pytest.approx(expected, abs=0.03)
    user.view(VIEW).hover(np.add(case.boxes[0][:3], (0, 0, -60)))
    assert cad.results.ui.cursorLabel.text == "outside the lung fields"


def test_clicking_a_row_singles_out_the_region_and_clicking_again_shows_the_chest(user, cad, case):
    view, whole = user.view(VIEW), user.view(VIEW).node.GetFieldOfView()
    user.click_cell(cad.results.ui.regionTable, 6)
    offset = view.widget.position_of(case.boxes[7][:3]).toPoint() - view.widget.rect().center()
    assert offset.manhattanLength() <= 3
    assert case.regions.GetDisplayNode().GetVisibleSegmentIDs() == ("7",)
    user.click_cell(cad.results.ui.regionTable, 6)
    assert view.node.GetFieldOfView() == pytest.approx(whole)


@pytest.mark.parametrize("name", ["chest.nrrd", "turned.png"])
def test_lung_fields_corrected_by_mouse_are_used_and_survive_a_return_to_automatic(user, cad, files, name):
    case = analyse(user, cad, slicer.util.loadVolume(str(files / name)))
    point = case.boxes[2][:3]
    assert volumes.value_at(case.probability, point) > 0
    user.click(cad.options.ui.correctButton)
    user.choose(cad.options.editor.widget.real.effects, "Erase")
    user.view(VIEW).click(point)
    analyse(user, cad)
    assert volumes.value_at(case.probability, point) == 0
    assert volumes.value_at(case.probability, case.boxes[6][:3]) > 0
    user.choose(cad.options.ui.lungsSelector, None)
    assert volumes.value_at(finish(user, cad).probability, point) > 0
    user.choose(cad.options.ui.lungsSelector, case.corrected_lungs)
    assert volumes.value_at(finish(user, cad).probability, point) == 0


def test_a_mask_of_ones_own_replaces_the_lung_fields(user, cad, case, files):
    mask = sitk.ReadImage(files / "lesions.nrrd") * 0
    mask[80:160, 120:260], mask[240:320, 120:260] = 255, 255
    user.choose(cad.options.ui.lungsSelector, volumes.volume_from_image(mask, "mine"))
    area_cm2 = sum(region["area_cm2"] for region in finish(user, cad).summary["regions"])
    assert area_cm2 == pytest.approx(2 * 80 * 140 * np.prod(mask.GetSpacing()) / 100)


def test_a_reference_appears_beside_the_map_with_its_grade(user, cad, case, files):
    user.choose(cad.options.ui.referenceSelector, slicer.util.loadLabelVolume(str(files / "lesions.nrrd")))
    finish(user, cad)
    assert "Subtle" in cad.options.ui.gradesLabel.text
    red, green, blue = np.moveaxis(user.view("ILDReference").pixels().astype(int), 2, 0)
    assert ((red > blue + 100) & (green > blue + 100)).sum() > 200


def test_a_models_card_is_shown_and_a_wrong_file_is_refused(user, cad, case, files):
    ui = cad.options.ui
    user.click(ui.cardButton)
    assert read_model(SHIPPED / "radiograph.npz").card.split()[-1].strip(".`*|") in ui.cardText.plainText
    user.click(ui.cardButton)
    user.answers.append(files / "chest.png")
    user.choose(ui.modelBox, "Another model file...")
    assert "not a model file" in cad.jobs.message.text
    assert ui.modelBox.currentText == "Default"
    user.choose(ui.modelBox, "The 2007 paper's method")
    assert finish(user, cad).summary["model"]["features"]["scales_mm"][0] == 0.143


def test_everything_is_back_after_reopening_and_can_be_exported(user, cad, case, files, tmp_path):
    cad.analysis.settings.radiograph.SetName("=a/b")
    user.enter_number(cad.results.ui.thresholdSlider, 0.02)
    summary, picture = case.summary, user.view(VIEW).pixels()
    user.save_and_reopen(tmp_path / "scene.mrb")
    assert (case.summary, cad.results.ui.thresholdSlider.value) == (summary, 0.02)
    assert np.abs(user.view(VIEW).pixels().astype(int) - picture).mean() < 0.5
    for _ in range(2):
        user.answers.append(tmp_path)
        user.click(cad.results.ui.exportButton)
        finish(user, cad)
    assert scores(json.loads((tmp_path / "_a_b/result.json").read_text())) == pytest.approx(scores(summary))
    exported = sitk.ReadImage(tmp_path / "_a_b (2)/probability.nrrd")
    assert exported.GetSize()[:2] == sitk.ReadImage(files / "chest.nrrd").GetSize()


def test_each_radiograph_keeps_its_own_result(user, cad, case, files):
    first, lungs = cad.analysis.settings.radiograph, case.lungs
    user.choose(cad.inputs.ui.radiographSelector, slicer.util.loadVolume(str(files / "chest.png")))
    assert not cad.results.ui.resultSection.visible
    assert np.ptp(user.view(VIEW).pixels(), axis=2).max() <= 2
    assert not lungs.GetDisplayNode().GetVisibility()
    assert cad.inputs.ui.radiographSelector.nodeCount() == 2
    user.choose(cad.inputs.ui.radiographSelector, first)
    assert case.lungs is lungs
    assert cad.results.ui.resultSection.visible


def test_a_pictures_dpi_is_not_taken_as_its_pixel_size(user, cad, files):
    node = slicer.util.loadVolume(str(files / "chest.png"))
    case = analyse(user, cad, node)
    assert case.summary["spacing_estimated"]
    assert scores(case.summary) == pytest.approx(
        scores(detect(read_radiograph(files / "chest.png")).summary()), abs=1e-4
    )
    user.enter_number(cad.options.ui.spacingBox, 0.9)
    assert finish(user, cad).summary["spacing_mm"] == [0.9, 0.9]


def test_a_mirroring_transform_counts(user, cad, case, files):
    mirrored = volumes.volume_from_image(sitk.ReadImage(files / "chest.nrrd"), "mirrored")
    slicer.util.updateVolumeFromArray(mirrored, slicer.util.arrayFromVolume(mirrored)[..., ::-1].copy())
    flip = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    flip.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(np.diag([-1.0, 1, 1, 1])))
    mirrored.SetAndObserveTransformNodeID(flip.GetID())
    expected = scores(case.summary)
    assert scores(analyse(user, cad, mirrored).summary) == pytest.approx(expected, abs=1e-6)


def write_dicom(files, path, **tags):
    pixels = 255 - np.asarray(Image.open(files / "chest.png"))
    header = pydicom.Dataset()
    header.SOPClassUID, header.SOPInstanceUID = pydicom.uid.DigitalXRayImageStorageForPresentation, "1.2.3"
    header.set_pixel_data(pixels, "MONOCHROME2", 8, generate_instance_uid=False)
    header.update({"Modality": "DX", "PresentationLUTShape": "INVERSE", "ImagerPixelSpacing": [0.95, 0.95], **tags})
    header.save_as(path, enforce_file_format=True)
    return path


def test_a_radiograph_from_the_dicom_browser_keeps_what_its_header_says(user, cad, files, tmp_path):
    file = write_dicom(files, tmp_path / "IM1", ViewPosition="AP", StudyInstanceUID="1.2.4", SeriesInstanceUID="1.2.5")
    case = analyse(user, cad, node := user.app.dicomDatabase().load_series([file], "1: Chest"))
    assert case.summary == json.loads(json.dumps(detect(read_radiograph(file)).summary()))
    assert "is an AP view" in cad.results.ui.cautionsLabel.text

    user.answers += [tmp_path, tmp_path]
    user.click(cad.results.ui.exportButton)
    finish(user, cad)
    filed = pydicom.dcmread(tmp_path / "1_ Chest/dicom/segmentation.dcm")
    assert filed.StudyInstanceUID == pydicom.dcmread(file).StudyInstanceUID

    slicer.util.arrayFromVolume(node)[0, :20] = 0
    slicer.util.arrayFromVolumeModified(node)
    user.click(cad.results.ui.exportButton)
    assert finish(user, cad).summary["view"] == "AP"
    assert (tmp_path / "1_ Chest (2)/report.pdf").exists()
    assert not (tmp_path / "1_ Chest (2)/dicom").exists(), "an edited image is no longer that study's"


def test_a_real_radiograph_from_the_dicom_browser(user, cad, data):
    file = data / "radiographs/dicom/RG1_J2KI.dcm"
    case = analyse(user, cad, user.app.dicomDatabase().load_series([file], "1: Chest"))
    assert scores(case.summary) == pytest.approx(scores(detect(read_radiograph(file)).summary()), abs=1e-6)


@pytest.mark.parametrize(
    ("voxels", "message"),
    [
        (np.zeros((1, 200, 200), np.int16), "blank"),
        (np.ones((9, 200, 200), np.int16), "not a single"),
        (None, "no image"),
    ],
)
def test_unusable_input_is_explained(user, cad, voxels, message):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    if voxels is not None:
        slicer.util.updateVolumeFromArray(node, voxels)
    user.choose(cad.inputs.ui.radiographSelector, node)
    user.click(cad.inputs.ui.analyzeButton)
    assert not finish(user, cad).has_result
    assert message in cad.jobs.message.text


@pytest.mark.parametrize(
    "mishap", [lambda node: slicer.mrmlScene.RemoveNode(node), lambda _: slicer.mrmlScene.Clear(0)]
)
def test_losing_the_input_in_mid_run_leaves_nothing_behind(user, cad, files, mishap):
    other = slicer.util.loadVolume(str(files / "chest.png"))
    user.choose(cad.inputs.ui.radiographSelector, node := slicer.util.loadVolume(str(files / "chest.nrrd")))
    cad.inputs.ui.analyzeButton.click()
    assert cad.jobs.is_busy
    mishap(node)
    user.wait_until(lambda: runner().is_idle)
    assert cad.inputs.ui.radiographSelector.currentNode() is None
    assert set(slicer.util.getNodesByClass("vtkMRMLVolumeNode")) <= {other}


def test_deleting_any_result_node_is_harmless(user, cad, case):
    user.click(cad.options.ui.correctButton)
    for field in ("corrected_lungs", "regions", "lungs", "probability", "image"):
        slicer.mrmlScene.RemoveNode(getattr(case, field))
        user.settle()
    assert not cad.results.ui.resultSection.visible
    assert analyse(user, cad).probability


def test_leaving_the_module_frees_its_key_and_observers(user, cad, case):
    crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
    user.app.window.moduleSelector().selectModule("")
    user.press("o")
    assert cad.analysis.settings.shows_map
    assert not crosshair.HasObserver(crosshair.CursorPositionModifiedEvent)


def test_a_scene_from_a_newer_version_is_left_alone(user, cad):
    cad.analysis.settings.node.SetParameter("format", "99")
    user.settle()
    assert "newer" in cad.jobs.message.text
    assert not cad.inputs.ui.exampleButton.enabled
