"""The host must refuse whatever desktop Slicer would refuse, or pass over with a warning."""

import inspect
import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import ctk
import pytest
import qt
import slicer

from Testing.slicerhost import CHECKOUT, facts
from Testing.slicerhost.application import DESKTOP_MODULES
from Testing.slicerhost.pythonqt.forms import problems


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: qt.QLabel("a").text(), TypeError),
        (lambda: qt.QLabel(text="a"), ValueError),
        (lambda: qt.QLabel().setText(5), ValueError),
        (lambda: qt.QLabel().setAlignment("left"), ValueError),
        (lambda: setattr(qt.QLabel(), "txet", "a"), AttributeError),
        (lambda: setattr(qt.QTimer(), "active", True), AttributeError),
        (lambda: qt.QPushButton().connect("clickd()", print), ValueError),
        (lambda: qt.QPushButton().clicked[bool], TypeError),
        (lambda: ctk.ctkSliderWidget().setRange, AttributeError),
        (lambda: slicer.qMRMLNodeComboBox().setNodeTypes, AttributeError),
        (lambda: slicer.qMRMLNodeComboBox().count, AttributeError),
        (lambda: qt.ctkSliderWidget, AttributeError),
        (lambda: slicer.getNode, AttributeError),
        (lambda: slicer.util.LazyImport, AttributeError),
    ],
)
def test_mistakes_are_refused(user, mistake, error):
    with pytest.raises(error):
        mistake()


def test_a_slot_gets_as_many_arguments_as_it_has_parameters(user):
    button, received = qt.QPushButton(), []
    button.checkable = True
    button.clicked.connect(lambda: received.append("none"))
    button.clicked.connect(lambda default="kept": received.append(default))
    button.connect("clicked()", lambda default="kept": received.append(default))
    button.click()
    assert received == ["none", True, "kept"]


def test_an_exception_in_a_slot_fails_the_test(user):
    button = qt.QPushButton()
    button.connect("clicked()", lambda: 1 / 0)
    button.click()
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        user.settle()


def test_enums_are_qt_5_numbers_and_settings_come_back_as_text(user):
    assert (qt.Qt.AlignRight, qt.Qt.AlignmentFlag.AlignRight, qt.QFont.Bold) == (2, 2, 75)
    qt.QSettings().setValue("flag", False)
    assert qt.QSettings().value("flag") == "false"


def test_a_misspelt_property_in_a_form_is_found():
    form = '<ui><widget class="QLabel" name="a"><property name="wordwrap"><bool>true</bool></property></widget></ui>'
    assert problems(ElementTree.fromstring(form)) == ["a: QLabel has no writable property wordwrap"]


@pytest.mark.parametrize("module", DESKTOP_MODULES)
def test_the_python_stand_ins_have_only_the_desktops_functions(module):
    defined = [v for v in vars(sys.modules[module]).values() if getattr(v, "__module__", "").startswith("Testing.")]
    assert defined
    for value in defined:
        listed = facts.python_names(module)[value.__name__]
        if inspect.isclass(value):
            own = {name for name in vars(value) if not name.startswith("_")}
            assert own <= {*listed.get("methods", ()), *listed.get("statics", ())}
        else:
            assert all(name in listed["signature"] for name in inspect.signature(value).parameters)


def test_the_facts_are_an_extract_of_the_full_listing():
    listing = Path(os.environ.get("SLICER_FACTS", CHECKOUT.parent / "shared/slicer"))
    if not listing.is_dir():
        pytest.skip("needs the full listing of Slicer's names: set SLICER_FACTS to its folder")
    extract = facts.extract(listing, set(facts.classes()))
    assert extract["classes"] == facts.classes()
    assert all(names == facts.python_names(module) for module, names in extract["python"].items())
