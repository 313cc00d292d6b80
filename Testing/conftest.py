import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def data():
    """The folder of real images. A test that asks for it is skipped where it is absent."""
    folder = Path(os.environ.get("ILDCAD_DATA", SHARED / "data"))
    if not folder.is_dir():
        pytest.skip("needs real images: set ILDCAD_DATA to their folder")
    return folder
