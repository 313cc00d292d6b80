import json

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicer

from ildcad.io.ct import read_ct, scan_from_image
from ildcad.simulation.pairs import phantom_pair
from ildcad.workflows.compare import compare_scans
from ildslicer import segmentations, volumes
from ildslicer.runner import runner
from ildslicer.worker.scans import scan_from_scene, unchanged_series

AXIAL_VIEWS = ("ILDBaseline", "ILDFollowup", "ILDChange")
LOWER_SECTION_ROW = 11


@pytest.fixture(scope="module")
def pair():
    return phantom_pair("progression", (2.5, 2.5, 5.0))


@pytest.fixture(scope="module")
def expected(pair):
    return compare_scans(scan_from_image(pair.baseline), scan_from_image(pair.followup))


@pytest.fixture
def module(user):
    return user.open_module("ILDProgression")


def finish(user, module):
    user.run(module)
    return module.comparing.case


def compare(user, module, baseline, followup):
    user.choose(module.inputs.ui.baselineSelector, baseline)
    user.choose(module.inputs.ui.followupSelector, followup)
    user.click(module.inputs.ui.compareButton)
    return finish(user, module)


@pytest.fixture
def case(user, module, pair):
    scans = (volumes.volume_from_image(pair.baseline, "2024"), volumes.volume_from_image(pair.followup, "2025"))
    assert compare(user, module, *scans).has_result, module.jobs.message.text
    return module.comparing.case


def as_json(comparison):
    return json.loads(json.dumps(comparison.summary()))


def levels(user):
    return [user.view(name).node.GetSliceOffset() for name in AXIAL_VIEWS]


def test_the_button_gives_what_the_library_gives_in_tables_plots_and_views(user, module, case, expected):
    summary = as_json(expected)
    assert case.summary == summary
    assert module.verdicts.ui.verdictLabel.text.startswith("Progression")
    lower = summary["sections"][2]
    row = [module.verdicts.ui.verdictTable.item(LOWER_SECTION_ROW, column).text() for column in (0, 1, 4)]
    assert row == ["Lower section", lower["verdict"].capitalize(), f"{lower['probabilities']['progression']:.2f}"]

    user.choose(module.measures.ui.regionBox, "Left lung")
    left = next(row for row in summary["measures"] if row["region"] == "left lung")
    assert module.measures.ui.measureTable.item(0, 2).text() == f"{left['followup']['volume_ml']:.0f}"

    def plotted(chart, index):
        return slicer.util.arrayFromTableColumn(chart.GetNthPlotSeriesNode(index).GetTableNode(), "y")

    assert plotted(case.histogram, 2) == pytest.approx(100 * np.array(lower["histogram"]["fractions"]))
    assert plotted(case.profile, 0).max() == max(row["worse_percent"] or 0 for row in summary["profile"])

    def orange_pixels():
        red, _green, blue = np.moveaxis(user.view("ILDChange").pixels()[:-100].astype(int), 2, 0)
        return (red > blue + 60).sum()

    whole_map = sitk.GetArrayFromImage(expected.change_map())
    assert np.count_nonzero(slicer.util.arrayFromVolume(case.change)) == np.count_nonzero(whole_map)
    assert orange_pixels() > 300
    user.press("o")
    assert orange_pixels() == 0


def test_the_views_move_together_and_show_the_alignment(user, module, case):
    user.click_cell(module.verdicts.ui.verdictTable, LOWER_SECTION_ROW)
    assert levels(user) == pytest.approx([case.summary["sections"][2]["z_mm"]] * 3)
    user.view("ILDFollowup").scroll(2)
    assert levels(user) == pytest.approx([case.summary["sections"][2]["z_mm"] + 10] * 3, abs=2.6)
    assert np.ptp(levels(user)) < 1e-6

    displays = [node.GetDisplayNode() for node in (module.comparing.settings.baseline, case.registered)]
    assert [(display.GetWindow(), display.GetLevel()) for display in displays] == [(1500, -600)] * 2
    displays[1].SetWindowLevel(1200, -500)
    assert (displays[0].GetWindow(), displays[0].GetLevel()) == (1200, -500)

    user.click(module.viewing.ui.checkerButton)
    finish(user, module)
    shown = user.view("ILDFollowup").widget.logic.GetBackgroundLayer().GetVolumeNode()
    chequered, baseline, followup = map(
        slicer.util.arrayFromVolume, (shown, displays[0].GetVolumeNode(), case.registered)
    )
    assert ((chequered == baseline) | (chequered == followup)).all()
    assert (chequered == followup)[baseline != followup].mean() == pytest.approx(0.5, abs=0.05)
    user.press("x")
    assert not module.viewing.ui.checkerButton.checked
    view = user.view("ILDFollowup")
    for label, opacity in (("Baseline", 1), ("Follow-up", 0)):
        user.wait_until(lambda label=label: view.node.GetLayoutLabel() == label, seconds=30)
        layers = view.widget.logic.GetSliceCompositeNode()
        assert (layers.GetForegroundVolumeID(), layers.GetForegroundOpacity()) == (
            displays[0].GetVolumeNode().GetID(),
            opacity,
        )


def test_moving_a_section_or_changing_the_strategy_classifies_again_without_new_images(user, module, case, expected):
    ui, registered = module.verdicts.ui, case.registered.GetImageData().GetMTime()
    user.click_cell(ui.verdictTable, LOWER_SECTION_ROW)
    user.choose(ui.sectionBox, "Upper")
    user.click(ui.moveButton)
    expected = expected.moved("upper", case.summary["sections"][2]["z_mm"])
    assert finish(user, module).summary == as_json(expected)

    start = np.array(module.verdicts.markers.node.GetNthControlPointPosition(1))
    user.view("ILDCoronal").drag(start, start - (0, 0, 10), start - (0, 0, 40))
    z_mm = finish(user, module).summary["settings"]["levels_mm"]["middle"]
    assert z_mm == pytest.approx(start[2] - 40, abs=2.5)

    user.choose(ui.strategyBox, "II: texture, then density")
    assert finish(user, module).summary == as_json(expected.moved("middle", z_mm).with_strategy("II"))
    user.click(ui.resetButton)
    settings = finish(user, module).summary["settings"]
    assert (settings["strategy"], settings["levels_mm"]) == ("II", {})
    assert case.registered.GetImageData().GetMTime() == registered


def test_a_mask_corrected_by_mouse_is_used(user, module, case, pair):
    def volumes_ml():
        return [row["followup"]["volume_ml"] for row in case.summary["measures"] if row["region"].endswith(" lung")]

    before = volumes_ml()
    user.click(module.options.ui.followupCorrectButton)
    finish(user, module)
    user.choose(module.options.editor.widget.real.effects, "Erase")
    view = user.view("ILDFollowupScan")
    shape = sitk.LabelShapeStatisticsImageFilter()
    shape.Execute(pair.followup_lungs)
    right, front, _ = volumes.flipped(shape.GetCentroid(1))
    for _ in range(3):
        view.drag(*[(right + 35, front + step, view.node.GetSliceOffset()) for step in range(-70, 71, 10)])
        view.scroll(1)
    user.click(module.inputs.ui.compareButton)
    finish(user, module)
    assert before[0] - volumes_ml()[0] > 10
    assert volumes_ml()[1] == pytest.approx(before[1], rel=0.01)
    assert user.view("ILDChange").widget.isVisible()


def test_everything_is_back_after_reopening_and_the_report_can_be_exported(user, module, case, tmp_path):
    user.choose(module.verdicts.ui.strategyBox, "I: density difference")
    summary, picture = finish(user, module).summary, user.view("ILDChange").pixels()
    user.click(module.viewing.ui.checkerButton)
    finish(user, module)
    user.save_and_reopen(tmp_path / "scene.mrb")
    assert case.summary == summary
    assert module.verdicts.ui.strategyBox.currentText == "I: density difference"
    assert np.abs(user.view("ILDChange").pixels().astype(int) - picture).mean() < 0.5
    assert case.profile.GetNthPlotSeriesNode(0).GetTableNode().GetNumberOfRows() > 20
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")) == 1
    user.answers.append(tmp_path)
    user.click(module.verdicts.ui.exportButton)
    finish(user, module)
    assert json.loads((tmp_path / "2024 - 2025/result.json").read_text()) == summary
    assert (tmp_path / "2024 - 2025/report.pdf").read_bytes().startswith(b"%PDF")

    for field in ("histogram", "change", "registered"):
        slicer.mrmlScene.RemoveNode(getattr(case, field))
        user.settle()
    assert not module.verdicts.ui.verdictSection.visible


def load_as_dicom(user, image, folder, patient, kept=slice(None)):
    folder.mkdir()
    files, series = [], pydicom.uid.generate_uid()
    for k in np.arange(image.GetDepth())[kept].tolist():
        header = pydicom.Dataset()
        header.SOPClassUID, header.SeriesInstanceUID = pydicom.uid.CTImageStorage, series
        header.set_pixel_data(sitk.GetArrayFromImage(image[:, :, k]), "MONOCHROME2", 16)
        header.update({"Modality": "CT", "PatientID": patient, "SliceThickness": 5, "PixelSpacing": [2.5, 2.5]})
        header.ImagePositionPatient = [round(x, 3) for x in image.TransformIndexToPhysicalPoint((0, 0, k))]
        header.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        files.append(folder / f"IM{k}")
        header.save_as(files[-1], enforce_file_format=True)
    return user.app.dicomDatabase().load_series(files, "2: Chest")


def test_scans_of_two_patients_are_compared_only_if_the_user_insists(user, module, pair, tmp_path):
    baseline = load_as_dicom(user, pair.baseline, tmp_path / "a", "A17")
    followup = load_as_dicom(user, pair.followup, tmp_path / "b", "B42")
    user.answers.append(False)
    assert not compare(user, module, baseline, followup).has_result
    assert "different patients" in user.dialogs[0]
    assert "--force" not in user.dialogs[0]
    user.answers.append(True)
    assert compare(user, module, baseline, followup).summary["verdict"] == "progression"
    assert "different patients" in module.verdicts.ui.cautionsLabel.text


def test_untouched_dicom_series_get_dicom_results(user, module, pair, tmp_path):
    scans = [
        load_as_dicom(user, image, tmp_path / name, "A17")
        for name, image in (("a", pair.baseline), ("b", pair.followup))
    ]
    compare(user, module, *scans)
    user.answers.append(tmp_path)
    user.click(module.verdicts.ui.exportButton)
    finish(user, module)
    assert (tmp_path / "2_ Chest - 2_ Chest/dicom/change.dcm").exists(), module.jobs.message.text
    scans[0].SetOrigin(np.add(scans[0].GetOrigin(), (3, 0, 0)))
    module.refresh()
    assert "has been moved" in module.verdicts.ui.cautionsLabel.text
    moved = volumes.snapshot(scans[0])
    assert unchanged_series(scan_from_scene(moved, "The baseline"), moved) is None


def test_slices_missing_under_slicers_acquisition_transform_are_flagged(user, pair, tmp_path):
    kept = np.delete(np.arange(pair.baseline.GetDepth()), range(30, 34))
    node = load_as_dicom(user, pair.baseline, tmp_path / "a", "A17", kept)
    z_mm = pair.baseline.GetOrigin()[2] + 5.0 * kept
    scan = scan_from_scene(volumes.snapshot(node), "The baseline")
    assert np.ravel(scan.missing_mm) == pytest.approx(z_mm[29:31], abs=0.01)
    assert "Slices are missing" in scan.cautions[-1]
    true_lungs = sitk.Resample(pair.baseline_lungs, scan.image, interpolator=sitk.sitkNearestNeighbor)
    inside = sitk.GetArrayFromImage(true_lungs) > 0
    assert (sitk.GetArrayViewFromImage(scan.image)[inside] < -400).mean() > 0.9

    mask = segmentations.segmentation_from_labels(true_lungs, segmentations.lung_segments(), "lungs")
    back = scan.from_input_grid(segmentations.mask_snapshot(mask, node).in_world())
    assert np.array_equal(sitk.GetArrayViewFromImage(back), sitk.GetArrayViewFromImage(true_lungs))


def test_two_single_sections_are_compared(user, module, pair):
    scans = [volumes.volume_from_image(image[:, :, 22:23], "section") for image in (pair.baseline, pair.followup)]
    assert compare(user, module, *scans).has_result, module.jobs.message.text
    assert not module.verdicts.ui.moveButton.enabled
    user.click_cell(module.verdicts.ui.verdictTable, 1)
    user.click(module.viewing.ui.checkerButton)
    finish(user, module)
    assert module.viewing.ui.checkerButton.checked
    assert user.view("ILDFollowup").pixels().max() > 200


def test_unusable_input_is_explained_and_a_deleted_scan_stops_the_run(user, module, pair):
    baseline = volumes.volume_from_image(pair.baseline, "2024")
    compare(user, module, baseline, baseline)
    assert "same volume" in module.jobs.message.text
    compare(user, module, baseline, offset := volumes.volume_from_image(pair.followup + 1024, "not in HU"))
    assert module.jobs.message.text.startswith("The follow-up")
    user.click(module.inputs.ui.swapButton)
    assert module.inputs.ui.baselineSelector.currentNode() is offset
    module.inputs.ui.compareButton.click()
    slicer.mrmlScene.RemoveNode(baseline)
    user.wait_until(lambda: runner().is_idle)
    assert "deleted" in module.jobs.message.text
    assert not module.inputs.ui.compareButton.enabled


def test_a_real_pair_loaded_by_slicer_gives_what_its_files_give(user, module, data):
    files = [data / f"registration/{name}.mha" for name in ("baseline", "followup")]
    case = compare(user, module, *(slicer.util.loadVolume(str(file)) for file in files))
    expected = compare_scans(*map(read_ct, files)).summary()
    assert case.summary["verdict"] == expected["verdict"], module.jobs.message.text
    assert case.summary["change_points"] == pytest.approx(expected["change_points"], abs=0.1)
