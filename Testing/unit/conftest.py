import pytest


@pytest.fixture(scope="session")
def patient():
    """A phantom with basal fibrosis: its CT, and a radiograph of 0.9 mm pixels."""
    from ildcad.simulation.radiograph import phantom_patient

    return phantom_patient(voxel_mm=1.8)
