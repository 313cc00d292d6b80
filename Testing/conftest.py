import os
from pathlib import Path

import pytest

from ildcad.cohort.pools import share_of_cores

SHARED = Path(__file__).parents[2] / "shared"

# Test processes share the cores, as a cohort's do. NumPy reads its limit when it is imported.
if processes := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):
    os.environ.update(share_of_cores(int(processes)))


@pytest.fixture(scope="session")
def data():
    """The folder of real images. A test that asks for it is skipped where it is absent."""
    folder = Path(os.environ.get("ILDCAD_DATA", SHARED / "data"))
    if not folder.is_dir():
        pytest.skip("needs real images: set ILDCAD_DATA to their folder")
    return folder
