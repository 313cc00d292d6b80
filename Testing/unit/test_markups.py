import json

import numpy as np
import pytest

from ildcad.errors import InputError
from ildcad.io.markups import read_markups

LPS = [[-10.5, 20, 30], [4, -5, 6]]
RAS = [[10.5, -20, 30], [-4, 5, 6]]


@pytest.mark.parametrize(("system", "points"), [("LPS", LPS), ("RAS", RAS)])
def test_json_gives_lps_and_passes_over_unplaced_points(tmp_path, system, points):
    listed = [{"label": label, "position": point} for label, point in zip("ab", points, strict=True)]
    listed.insert(1, {"label": "skipped", "position": "", "positionStatus": "undefined"})
    (file := tmp_path / "F.mrk.json").write_text(
        json.dumps({"markups": [{"coordinateSystem": system, "controlPoints": listed}]})
    )
    labels, found = read_markups(file)
    assert labels == ["a", "b"] and np.array_equal(found, LPS)


@pytest.mark.parametrize(("system", "points"), [("LPS", LPS), ("1", LPS), ("RAS", RAS), ("0", RAS)])
def test_fcsv_of_every_age_gives_lps(tmp_path, system, points):
    rows = [f'1,{x},{y},{z},0,0,0,1,1,1,0,"a, b",,,2,0' for x, y, z in points]
    lines = [f"# CoordinateSystem = {system}", "# columns = id,x,y,z", *rows, "3,0,0,0,0,0,0,1,1,1,0,unplaced,,,0,0"]
    (file := tmp_path / "F.fcsv").write_text("\r\n".join(lines), "utf-8-sig")
    labels, found = read_markups(file)
    assert labels == ["a, b"] * 2 and np.array_equal(found, LPS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.mrk.json", '{"markups": [{'),
        ("a.mrk.json", "[]"),
        ("a.fcsv", "# CoordinateSystem = IJK\n1,2,3,4"),
        ("a.fcsv", "1,2,nan,4"),
    ],
)
def test_other_files_are_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="not a list of points"):
        read_markups(tmp_path / name)
