import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from ILDAnnotateLib import drawing
from ILDAnnotateLib.layout import CT_VIEW, RADIOGRAPH_VIEW

from ildcad.cli.main import main
from ildcad.io.radiograph_manifest import read_radiograph_manifest
from ildcad.reference.case import read_case
from ildcad.simulation.radiograph import phantom_patient
from ildslicer import segmentations, volumes
from ildslicer.volumes import flipped

SQUARE = np.array([(-110, -60), (-70, -60), (-70, -20), (-110, -20)], float)
"""LPS x and z, in the phantom's right lung."""


@pytest.fixture(scope="module")
def patient():
    return phantom_patient(voxel_mm=1.9)


@pytest.fixture(scope="module")
def made(patient, tmp_path_factory):
    """The images, and a case of them with nothing outlined."""
    folder = tmp_path_factory.mktemp("Fälle")
    images = {"ct": patient.ct, "chest": patient.radiograph, "lesions": patient.ct_lesions}
    ct, chest, lesions = (str(folder / f"{name}.nrrd") for name in images)
    for image, file in zip(images.values(), (ct, chest, lesions), strict=True):
        sitk.WriteImage(image, file)
    assert main(["transfer", ct, chest, "--lesions", lesions, "--out", str(folder / "cases/one")]) == 0
    read_case(folder / "cases/one").edited(lesion_mask="").save()
    return folder


class Reader:
    def __init__(self, user, cases):
        self.user, self.cases = user, cases
        self.module = user.open_module("ILDAnnotate")
        user.answers.append(cases)
        self.press(self.module.images.ui.folderButton)

    @property
    def session(self):
        return self.module.workspace.session

    @property
    def saved(self):
        """What a crash would leave."""
        return read_case(self.session.history.case.folder).annotation

    @property
    def message(self):
        return self.module.jobs.message.text

    def wait(self):
        self.user.run(self.module)

    def press(self, button):
        self.user.run(self.module, button)

    def open(self, row=0):
        self.user.click_cell(self.module.images.ui.caseTable, row)
        self.wait()

    def step(self, name):
        self.user.click(getattr(self.module.steps.ui, f"{name}Button"))
        return getattr(self.module, name)

    def on_ct(self, points):
        """LPS (x, z) as RAS points on the slice that is shown."""
        y = self.user.view(CT_VIEW).node.GetSliceToRAS().GetElement(1, 3)
        return np.insert(np.reshape(points, (-1, 2)) * (-1.0, 1), 1, y, axis=1)

    def on_film(self, positions):
        return flipped(drawing.on_radiograph(positions))

    def draw(self, view, points, key="d"):
        self.user.press(key)
        for point in points:
            self.user.view(view).click(point)
        self.user.view(view).right_click(points[-1])

    def drag(self, view, start, by):
        self.user.view(view).drag(start, start + np.divide(by, 2), start + np.array(by))

    def lines(self, node):
        """A model's points as radiograph positions."""
        return slicer.util.arrayFromModelPoints(node)[:, ::2] * -1


@pytest.fixture
def reader(user, made, tmp_path):
    shutil.copytree(made, tmp_path / "work")
    return Reader(user, tmp_path / "work/cases")


def box(centre, half):
    return centre + half * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def test_a_case_is_annotated_by_mouse_reopened_and_trained_on(user, patient, made, tmp_path):
    reader = Reader(user, tmp_path)
    images = reader.module.images
    user.choose(images.ui.ctSelector, volumes.volume_from_image(patient.ct, "only in the scene"))
    user.choose(images.ui.radiographSelector, slicer.util.loadVolume(str(made / "chest.nrrd")))
    reader.press(images.ui.startButton)
    assert reader.module.landmarks.ui.landmarkTable.rowCount == 9
    assert (tmp_path / "chest/ct.nrrd").exists() and not (tmp_path / "chest/radiograph.nrrd").exists()

    outlines = reader.step("outlines")
    user.click_cell(outlines.ui.sliceTable, 12)
    reader.draw(CT_VIEW, corners := reader.on_ct(SQUARE))
    truth = patient.beam.positions_mm(flipped(corners))
    assert np.abs(reader.lines(reader.module.workspace.display.live) - truth).max() < 2.5
    user.press("Space")
    assert outlines.ui.sliceTable.item(12, 3).text() and outlines.ui.sliceTable.currentRow() == 13

    reader.step("union")
    middle = truth.mean(axis=0)
    reader.draw(RADIOGRAPH_VIEW, reader.on_film(box(middle, 6)), "e")
    grades = reader.step("grades")
    assert not user.app.layoutManager().sliceWidget(CT_VIEW).isVisible()
    user.press("3")
    reader.draw(RADIOGRAPH_VIEW, reader.on_film(box(middle - (30, 0), 30)))
    user.press("1")
    user.click(grades.ui.restButton)
    reader.press(grades.ui.finishButton)
    reference = sitk.ReadImage(tmp_path / "chest/reference.nrrd")
    found = [
        reference[reference.TransformPhysicalPointToIndex(middle + np.array([x, 0]))] for x in (-30, -14, 0, 14, 30)
    ]
    assert found == [0, 3, 0, 1, 0]

    finished = reader.saved
    user.save_and_reopen(tmp_path / "scene.mrb")
    reader.wait()
    assert reader.session.annotation == finished and finished.is_finished
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsClosedCurveNode")) == 1
    assert len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == 5  # two of the reader's, three of the case's

    reader.step("images")
    assert images.ui.caseTable.item(0, 1).text() == "finished"
    user.answers.append(tmp_path / "manifest.csv")
    user.click(images.ui.manifestButton)
    assert read_radiograph_manifest(tmp_path / "manifest.csv")[0].lesion_masks == (tmp_path / "chest/reference.nrrd",)
    assert main(["train", "radiograph", str(tmp_path / "manifest.csv"), "--out", str(tmp_path / "model.npz")]) == 0


def test_a_test_shape_follows_a_landmark_while_it_is_dragged(user, reader):
    reader.open()
    reader.draw(CT_VIEW, reader.on_ct(SQUARE))
    live, landmark = reader.module.workspace.display.live, reader.session.annotation.landmarks[1]
    before, during = reader.lines(live).copy(), []
    node = reader.module.landmarks.marks.nodes[1]
    node.AddObserver(node.PointModifiedEvent, lambda *_: during.append(reader.lines(live).copy()), -1)
    reader.drag(RADIOGRAPH_VIEW, reader.on_film(landmark.radiograph)[0], (0, 0, -14))
    moves = [(lines - before)[:, 1].mean() for lines in during]
    assert 0 < moves[0] < moves[-1] and moves[-1] > 6
    moved = reader.saved.landmarks[1]
    assert not moved.is_proposed and np.allclose(np.subtract(moved.radiograph, landmark.radiograph), (0, 14), atol=1.5)
    assert float(reader.module.landmarks.ui.landmarkTable.item(1, 2).text()) == pytest.approx(14, abs=1.5)
    user.press("Ctrl+Z")
    assert reader.saved.landmarks[1] == landmark and np.allclose(reader.lines(live), before, atol=0.01)
    assert not reader.saved.outlines


def test_pairs_are_added_and_deleted_and_too_few_lose_no_work(user, reader, patient):
    reader.open()
    panel = reader.module.landmarks
    user.click(panel.ui.addButton)
    user.view(CT_VIEW).click(reader.on_ct((80, 20))[0])
    assert "radiograph" in reader.message
    user.view(RADIOGRAPH_VIEW).click(reader.on_film(seen := patient.beam.positions_mm(np.array([(80.0, 15, 20)])))[0])
    added = reader.saved.landmarks[-1]
    assert np.allclose([added.ct[::2], added.radiograph], [(80, 20), seen[0]], atol=1.5)
    user.view(RADIOGRAPH_VIEW).click(reader.on_film(added.radiograph)[0])
    user.press("Del")
    assert len(reader.saved.landmarks) == 9

    user.click_cell(reader.step("outlines").ui.sliceTable, 10)
    reader.draw(CT_VIEW, reader.on_ct(SQUARE))
    reader.step("landmarks")
    for _ in range(7):
        user.click_cell(panel.ui.landmarkTable, 0)
        user.click(panel.ui.deleteButton)
    assert "Too few landmarks" in reader.module.steps.ui.cautionsLabel.text
    reader.press(reader.step("grades").ui.finishButton)
    assert "Too few landmarks" in reader.message and len(reader.saved.outlines) == 1 and not reader.saved.is_finished
    user.click(reader.step("landmarks").ui.proposeButton)
    assert "Too few" not in reader.module.steps.ui.cautionsLabel.text


def test_a_click_in_the_wrong_view_places_nothing(user, reader):
    reader.open()
    before = reader.saved
    user.click(reader.module.landmarks.ui.addButton)
    user.view(RADIOGRAPH_VIEW).click(reader.on_film((200, 200))[0])
    user.view(RADIOGRAPH_VIEW).click(reader.on_film((220, 200))[0])
    reader.step("outlines")
    reader.draw(RADIOGRAPH_VIEW, reader.on_film(box(np.array([200, 200]), 20)))
    reader.step("union")
    assert reader.saved == before


def test_a_stray_landmark_is_pointed_out(reader):
    reader.open()
    reader.drag(RADIOGRAPH_VIEW, reader.on_film(reader.session.annotation.landmarks[0].radiograph)[0], (0, 0, -45))
    assert "'right apex' is 4" in reader.module.steps.ui.cautionsLabel.text


def test_a_crossed_outline_waits_to_be_mended(user, reader):
    reader.open()
    panel = reader.step("outlines")
    user.click_cell(panel.ui.sliceTable, 10)
    reader.draw(CT_VIEW, corners := reader.on_ct(SQUARE[[0, 1, 3, 2]]))
    assert "crosses itself" in reader.message and not reader.saved.outlines
    user.press("n")
    user.press("Shift+N")
    reader.drag(CT_VIEW, corners[3], (55, 0, -15))
    assert len(reader.saved.outlines) == 1 and not panel.shapes.has_faults
    user.press("x")
    assert not reader.saved.outlines
    user.press("Ctrl+Z")
    assert len(reader.saved.outlines) == len(panel.shapes.curves) == 1


def test_the_wheel_steps_through_the_slices_and_a_new_step_hides_no_outline(user, reader):
    reader.open()
    panel = reader.step("outlines")
    user.click_cell(panel.ui.sliceTable, 9)
    reader.draw(CT_VIEW, reader.on_ct(SQUARE))
    y_mm = reader.saved.outlines[0].y_mm
    user.view(CT_VIEW).scroll(1)
    assert abs(flipped(reader.on_ct((0, 0)))[0, 1] - y_mm) == pytest.approx(10, abs=0.02)
    assert abs(panel.ui.sliceTable.currentRow() - 9) == 1 and not panel.shapes.curves
    user.view(RADIOGRAPH_VIEW).scroll(2)
    assert user.view(RADIOGRAPH_VIEW).colour_at(reader.on_film((200, 250))[0]).min() > 50
    user.enter_number(panel.ui.stepBox, 23)
    assert y_mm in reader.session.levels_mm and np.diff(reader.session.levels_mm).max() == pytest.approx(23)


def test_proposals_count_only_once_judged_and_keep_their_origin(user, reader):
    reader.open()
    panel = reader.step("outlines")
    reader.press(panel.ui.proposeButton)
    assert len(reader.saved.outlines) > 10 and not reader.session.standard.grades.any()
    user.press("x")
    user.click_cell(panel.ui.sliceTable, 14)
    points = flipped(panel.shapes.curves[0].points)
    reader.drag(CT_VIEW, points[points[:, 2].argmax()], (0, 0, 6))
    reader.press(reader.step("grades").ui.finishButton)
    assert "still to be judged" in reader.message
    user.click(reader.step("outlines").ui.acceptAllButton)
    reader.press(reader.step("grades").ui.finishButton)
    origins = json.loads((reader.cases / "one/result.json").read_text())["outlines"]
    assert origins == {"drawn": 0, "proposed": len(reader.saved.outlines) - 1, "proposed and edited": 1}


def test_a_segmentations_visible_segments_are_lesions_and_grades_outlive_a_new_warp(user, reader, patient):
    reader.open()
    labels = sitk.GetArrayFromImage(patient.ct_lesions)
    labels[..., labels.shape[2] // 2 :] *= 2
    image = sitk.GetImageFromArray(labels)
    image.CopyInformation(patient.ct)
    node = segmentations.segmentation_from_labels(image, segmentations.lung_segments(), "mine")
    node.GetDisplayNode().SetSegmentVisibility("2", False)
    user.choose(reader.step("outlines").ui.maskSelector, node)
    reader.wait()
    assert set(reader.session.lung_fields[reader.session.standard.grades > 0]) == {1}

    reader.step("grades")
    user.press("2")
    reader.draw(RADIOGRAPH_VIEW, reader.on_film(box(np.array([110, 220]), 40)))
    graded = reader.saved.grades
    reader.step("landmarks")
    reader.drag(RADIOGRAPH_VIEW, reader.on_film(reader.session.annotation.landmarks[1].radiograph)[0], (0, 0, 14))
    assert "stay where they were drawn" in reader.message and reader.saved.grades == graded != ()


def test_a_whole_lung_takes_one_click_and_an_empty_case_must_be_called_normal(user, reader):
    reader.open()
    reader.press(reader.step("grades").ui.finishButton)
    assert "mark the case as normal" in reader.message
    panel = reader.step("outlines")
    user.click(panel.ui.leftBox)
    assert np.array_equal(reader.session.standard.grades > 0, reader.session.lung_fields == 2)
    user.click(panel.ui.normalBox)
    reader.press(reader.step("grades").ui.finishButton)
    assert reader.step("images").ui.caseTable.item(0, 1).text() == "normal"
    assert not sitk.GetArrayFromImage(sitk.ReadImage(reader.cases / "one/reference.nrrd")).any()


def test_a_damaged_case_is_restored_and_a_moved_image_located(user, reader, made):
    case = read_case(reader.cases / "one")
    shutil.copy(made / "chest.nrrd", original := reader.cases / "elsewhere.nrrd")
    case.edited(whole_lungs=("left",)).save()
    case.edited(whole_lungs=("left", "right")).save()
    (reader.cases / "one/case.json").write_text('{"format": "Slicer')
    reader.open()
    assert "damaged" in reader.message and not reader.session
    case.sources.radiograph.path.unlink()
    reader.press(reader.module.images.ui.repairButton)
    assert "radiograph is no longer at" in reader.message
    user.answers.append(original)
    reader.press(reader.module.images.ui.repairButton)
    assert reader.saved.whole_lungs == ("left",) and read_case(case.folder).sources.radiograph.path == original


def test_leaving_the_module_or_deleting_a_node_loses_nothing(user, reader):
    reader.open()
    user.click_cell(reader.step("outlines").ui.sliceTable, 10)
    user.press("d")
    for point in reader.on_ct(SQUARE):
        user.view(CT_VIEW).click(point)
    user.open_module("ILDRadiographCAD")
    assert len(reader.saved.outlines[0].vertices) == 4
    slicer.mrmlScene.RemoveNode(reader.module.workspace.display.radiograph)
    user.open_module("ILDAnnotate")
    reader.wait()
    assert len(reader.module.outlines.shapes.curves) == 1
    slicer.mrmlScene.Clear(0)
    user.settle()
    assert not reader.session and len(read_case(reader.cases / "one").annotation.outlines) == 1
