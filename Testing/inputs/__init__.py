"""The forms in which users bring their files, with the result that each must give."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.radiographs", f"{__name__}.scans")
