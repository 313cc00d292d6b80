import pytest

from Testing.unit.dicom_checks import running_orthanc


@pytest.fixture(scope="session")
def patient():
    """A phantom with basal fibrosis: its CT, and a radiograph of 0.9 mm pixels."""
    from Testing.inputs.radiographs import patient

    return patient()


@pytest.fixture
def orthanc(tmp_path):
    with running_orthanc(tmp_path) as call:
        yield call
