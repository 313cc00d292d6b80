"""Nothing here runs a module, so paths that no other test takes are covered too."""

from xml.etree import ElementTree

import pytest

from Testing.slicerhost import CHECKOUT, module_folders, names
from Testing.slicerhost.pythonqt import forms

FOLDERS = [*module_folders(), CHECKOUT / "ildslicer"]
FORMS = tuple(file for folder in FOLDERS for file in sorted(folder.rglob("*.ui")))
NEEDS_TOOLTIP = ("QPushButton", "QCheckBox", "QComboBox", "qMRMLNodeComboBox", "ctkSliderWidget")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_every_name_exists_in_desktop_slicer(folder):
    assert [problem for file in sorted(folder.rglob("*.py")) for problem in names.problems(file, FORMS)] == []


@pytest.mark.parametrize("file", FORMS, ids=lambda file: str(file.relative_to(CHECKOUT)))
def test_forms_suit_desktop_slicer_and_every_control_has_a_tooltip(file):
    form = ElementTree.parse(file).getroot()
    assert forms.problems(form) == []
    controls = [widget for widget in form.iter("widget") if widget.get("class") in NEEDS_TOOLTIP]
    assert [widget.get("name") for widget in controls if widget.find("property[@name='toolTip']") is None] == []


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("qt.QLable()", "there is no qt.QLable"),
        ("qt.Qt.AlignCentre", "Qt has no AlignCentre"),
        ("slicer.getNode('a')", "there is no slicer.getNode"),
        ("from slicer.util import LazyImport", "there is no slicer.util.LazyImport"),
        ("label = qt.QLabel(); label.text()", "is a property"),
        ("qt.QLabel(text='a')", "no keyword"),
        ("qt.QTimer().start(1, 2)", "cannot take"),
        ("qt.QTimer().active = True", "cannot be assigned"),
        ("self.ui.thresholdSlider.setRange(0, 1)", "ctkSliderWidget has no setRange"),
        ("self.ui.thresholdSlider.connect('valueChanged(int)', print)", "has no signal"),
        ("self.ui.absent", "the form has no absent"),
        ("slicer.app.layoutManager().sliceWidget('Red').sliceLogic().FitToAll()", "has no FitToAll"),
        ("anything.SetWindowLevle(1, 2)", "nothing in desktop Slicer"),
        ("anything.currentText()", "nothing in desktop Slicer"),
    ],
)
def test_the_check_finds(line, problem, tmp_path):
    file = tmp_path / "panel.py"
    file.write_text(f"class Panel:\n def run(self, anything):\n  'ILDRadiographCADResult.ui'\n  {line}\n")
    assert problem in "".join(names.problems(file, tuple(form for form in FORMS if "ILDRadiographCAD" in form.parts)))
