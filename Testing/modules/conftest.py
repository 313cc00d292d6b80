import pytest

from Testing.slicerhost import faults, module_folders
from Testing.slicerhost.application import start
from Testing.slicerhost.user import User

# Test files import qt and slicer at their top, so the host starts before they are collected.
APP = start(module_folders())


@pytest.fixture(scope="session", autouse=True)
def _stop_the_worker():
    yield
    from ildslicer.runner import runner

    runner().stop()


@pytest.fixture
def user():
    """A person at an empty scene. An exception in a slot or observer, or a VTK error, fails the test."""
    faults.watch()
    person = User(APP)
    person.answers.clear()
    person.dialogs.clear()
    yield person
    APP.mrmlScene().Clear(0)
    APP.window.moduleSelector().selectModule("")
    person.settle()
