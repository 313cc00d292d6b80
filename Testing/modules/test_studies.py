"""Reader studies and cohorts in the two modules, by keyboard and mouse."""

import json
import re

import pytest
import slicer
from PySide6.QtWidgets import QWidget

from ildcad.evaluation.study import open_study
from ildcad.workflows.create_study import StudySettings, create_study
from ildslicer import layouts
from ildslicer.studies.layout import PAIR_VIEWS, SINGLE_VIEW
from Testing.unit.study_cohorts import radiograph_cohort, read_csv, section_cohort, volume_pair

RATINGS = ["moderate increase", "stable", "moderate decrease"] * 3


@pytest.fixture(scope="module")
def radiographs(tmp_path_factory):
    return radiograph_cohort(tmp_path_factory.mktemp("Röntgen bilder"), 2, 1)


@pytest.fixture(scope="module")
def sections(tmp_path_factory):
    return section_cohort(tmp_path_factory.mktemp("sections"), RATINGS)


def type_into(user, edit, text):
    widget = user.reach(edit)
    widget.setFocus()
    widget.setText(str(text))
    user.settle()


def start(user, module, folder, reader="Ann"):
    type_into(user, module.study.ui.folderEdit, folder)
    type_into(user, module.study.ui.readerEdit, reader)
    user.click(module.study.ui.startButton)
    return module.study.desk


def shown(view):
    return layouts.slice_logic(view).GetBackgroundLayer().GetVolumeNode()


def all_text(user):
    """What the window's widgets say, and every node's name, attributes and file."""
    texts = []
    for widget in filter(QWidget.isVisible, user.app.window.findChildren(QWidget)):
        texts += [str(widget.property(name) or "") for name in ("text", "toolTip", "currentText")]
    for node in slicer.mrmlScene.GetNodes():
        is_a_views_plane = node.GetHideFromEditors() and (node.GetName() or "").endswith(("Volume Slice", "Transform"))
        if node.IsA("vtkMRMLStorableNode") and not is_a_views_plane:
            texts += [node.GetName(), *map(node.GetAttribute, node.GetAttributeNames())]
            texts += [node.GetStorageNode().GetFileName() or ""] if node.GetStorageNode() else []
    return " ".join(filter(None, texts)).lower()


def test_radiographs_are_graded_by_keyboard_and_resumed(user, radiographs, tmp_path):
    cad = user.open_module("ILDRadiographCAD")
    user.click(cad.study.ui.secondReadBox)
    user.enter_number(cad.study.ui.jobsBox, 2)
    user.answers += [radiographs, tmp_path]
    user.run(cad, cad.study.ui.createButton)
    folder = tmp_path / "radiograph study"
    assert "3 cases" in cad.study.ui.statusLabel.text
    desk = start(user, cad, folder)
    first = desk.reading.item.case
    assert not cad.inputs.widget.visible and "cad" not in desk.stage.nodes
    assert not any(word in all_text(user) for word in ("fibrosis0", "fibrosis1", "healthy"))
    assert user.view(SINGLE_VIEW).pixels().std() > 30

    for key in ["1", "2", "3", "Space"]:
        user.press(key)
    assert desk.reading.item.case == first, "an unfinished case cannot be passed over"
    user.click(desk.ui.stopButton)
    assert cad.inputs.widget.visible and not slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    assert user.app.layoutManager().layout == 7410

    desk = start(user, cad, folder, " ann ")
    assert (desk.reading.item.case, desk.question) == (first, "right_perihilar")
    for key in ["4", "5", "1", "1", "1", "Up", "2"]:
        user.press(key)
    user.click_cell(desk.ui.regionTable, 0)
    user.click(desk.buttons["5"])
    [row] = read_csv(folder / "ratings.csv")
    assert list(row.values()) == [first, "Ann", "first", *"52345121"]
    for key in ["Space", *"11111111", "Space", *"22222222", "Space"]:
        user.press(key)
    assert shown(SINGLE_VIEW) is None and "all 3" in desk.ui.titleLabel.text

    user.click(desk.ui.secondReadButton)
    assert not desk.ui.backButton.enabled and float(desk.ui.regionTable.item(0, 2).text()) <= 1
    layers = layouts.slice_logic(SINGLE_VIEW).GetSliceCompositeNode()
    assert layers.GetForegroundOpacity() > 0 and layers.GetForegroundVolumeID()
    user.press("o")
    assert layers.GetForegroundOpacity() == 0
    assert all(float(row["seconds"]) >= 0 for row in read_csv(folder / "answers.csv"))


def test_a_blinded_reader_sees_neither_side_nor_label_and_is_scored_in_the_direction_of_time(user, sections, tmp_path):
    create_study(sections, tmp_path / "study", StudySettings("blinded"), cache=sections.parent / "cache")
    module = user.open_module("ILDProgression")
    desk = start(user, module, tmp_path / "study")
    screens = set()
    while desk.reading.item:
        screens.add(re.sub(r"\d of 9|\d+%", "", all_text(user)))
        left, right = (user.view(view).pixels().mean() for view in PAIR_VIEWS)
        user.press("2" if abs(right - left) < 0.3 else "3" if right > left else "1")
    [screen] = screens
    assert not re.findall(".{0,30}(?:baseline|follow|moderate|p0).{0,30}", screen)
    verdicts = [row["Ann"] for row in read_csv(tmp_path / "study/ratings.csv")]
    assert verdicts == ["progression", "stable", "regression"] * 3
    assert {row["baseline_side"] for row in read_csv(tmp_path / "study/answers.csv")} == {"left", "right"}

    user.press("Backspace")
    shown(PAIR_VIEWS[1]).GetDisplayNode().SetWindowLevel(900, -500)
    assert shown(PAIR_VIEWS[0]).GetDisplayNode().GetWindow() == 900
    slicer.mrmlScene.RemoveNode(shown(PAIR_VIEWS[0]))
    user.settle()
    assert shown(PAIR_VIEWS[0]).GetName() == "Left"
    slicer.mrmlScene.Clear(0)
    user.settle()
    assert module.study.desk is None and module.inputs.widget.visible


def test_the_reference_rater_has_the_whole_scans_at_hand(user, tmp_path):
    module = user.open_module("ILDProgression")
    user.answers += [volume_pair(tmp_path / "scans"), tmp_path]
    user.run(module, module.study.ui.createButton)
    desk = start(user, module, tmp_path / "reference study")
    assert [shown(view).GetName() for view in PAIR_VIEWS] == ["Baseline", "Follow-up"]
    user.press("s")
    user.run(module)
    assert (
        "registered" in shown(PAIR_VIEWS[1]).GetName() and shown(PAIR_VIEWS[0]).GetImageData().GetDimensions()[2] > 50
    )
    level = desk.reading.item.cells["level"]
    assert [layouts.slice_logic(view).GetSliceOffset() for view in PAIR_VIEWS] == pytest.approx([level] * 2, abs=1.6)
    user.view(PAIR_VIEWS[0]).scroll(4)
    left, right = (layouts.slice_logic(view).GetSliceOffset() for view in PAIR_VIEWS)
    assert left == pytest.approx(right) and abs(left - level) > 6
    user.press("s")
    assert "as acquired" in shown(PAIR_VIEWS[1]).GetName()
    for key in "460":
        user.press(key)
    rows = read_csv(tmp_path / "reference study/ratings.csv")
    assert [(row["case"], row["rating"]) for row in rows] == [
        ("Smith upper", "stable"),
        ("Smith middle", "moderate increase"),
        ("Smith lower", "reject"),
    ]


def test_what_cannot_be_shown_or_saved_is_not_answered(user, sections, tmp_path):
    study, _ = create_study(sections, tmp_path / "study", StudySettings("blinded"), cache=sections.parent / "cache")
    cad = user.open_module("ILDRadiographCAD")
    assert start(user, cad, study.folder) is None and "ILD Progression" in cad.jobs.message.text
    module = user.open_module("ILDProgression")
    assert start(user, module, study.folder, "") is None and "name" in module.jobs.message.text
    desk = start(user, module, study.folder)
    (study.folder / "readers").write_text("a file where the folder should be")
    user.press("1")
    assert desk.reading.position == 0 and "could not be saved" in module.jobs.message.text
    (study.folder / "readers").unlink()
    (study.folder / f"images/{desk.reading.order[1].pictures}-followup.nrrd").unlink()
    user.press("1")
    user.press("1")
    assert desk.reading.position == 1 and shown(PAIR_VIEWS[0]) is None and "does not exist" in module.jobs.message.text
    user.open_module("ILDRadiographCAD")
    assert module.study.desk is None and len(open_study(study.folder).items) == 9


def test_a_model_is_trained_used_and_tested_from_the_radiograph_module(user, radiographs, tmp_path):
    cad = user.open_module("ILDRadiographCAD")
    panel = cad.cohort
    assert not panel.ui.trainButton.enabled
    user.answers += [radiographs, tmp_path / "site.npz", tmp_path, tmp_path / "all"]
    user.click(panel.ui.manifestButton)
    for button in (panel.ui.trainButton, panel.ui.outputButton, panel.ui.testModelBox, panel.ui.evaluateButton):
        user.run(cad, button)
    assert cad.options.ui.modelBox.currentText == "site.npz"
    result = json.loads((tmp_path / "evaluation/result.json").read_text())
    assert result["settings"]["model"] == "site" and "not trained on these" in panel.ui.problemsLabel.text
    assert panel.ui.findingsTable.item(0, 1).text().startswith(f"{result['pixels']['lda']['all']['auc']:.2f}")
    user.run(cad, panel.ui.analyzeAllButton)
    assert panel.ui.findingsLabel.text == "Cases: 3 new." and len(read_csv(tmp_path / "all/summary.csv")) == 3


def test_the_progression_module_trains_in_two_processes_and_names_a_lost_pair(user, sections, tmp_path):
    manifest = sections.with_name("one lost.csv")
    manifest.write_text(sections.read_text() + "P99,gone.nrrd,p0.nrrd,stable\n")
    module = user.open_module("ILDProgression")
    panel = module.cohort
    type_into(user, panel.ui.manifestEdit, f'"{manifest}"')
    user.enter_number(panel.ui.jobsBox, 2)
    user.answers += [tmp_path / "site.npz", tmp_path]
    user.run(module, panel.ui.trainButton)
    assert "P99" in panel.ui.problemsLabel.text and "line 11" in panel.ui.problemsLabel.text
    user.enter_number(panel.ui.jobsBox, 1)
    for button in (panel.ui.outputButton, panel.ui.testModelBox, panel.ui.evaluateButton):
        user.run(module, button)
    assert [panel.ui.findingsTable.item(0, column).text()[:10] for column in (0, 1)] == ["Strategy I", "1.00 (1.00"]
