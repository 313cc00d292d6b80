"""Tables, model files and whole-or-nothing output."""

import csv

import numpy as np
import pytest

from ildcad.errors import InputError
from ildcad.io import models
from ildcad.io.output import refuse_existing, result_folder
from ildcad.io.tables import read_table, write_table

SAVED_BY_PEOPLE = [
    "image,pixel_spacing_mm\nsub/a é.png,0.143\n",
    "\ufeffImage;Pixel Spacing mm\r\nsub\\a é.png;0,143\r\n;\r\n",
    "sep=;\nCohort 1;\n\nIMAGE ; PIXEL_SPACING_MM ;\n sub/a é.png ; 1,43E-01 ;\n",
    '"image"\t"pixel_spacing_mm"\r"sub/a é.png"\t"0.143"',
]


@pytest.mark.parametrize("text", SAVED_BY_PEOPLE)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a é.png").touch()
    (tmp_path / "cases.csv").write_bytes(text.encode())
    [row] = read_table(tmp_path / "cases.csv", ["image", "pixel_spacing_mm"])
    assert (row.path("image"), row.number("pixel_spacing_mm")) == (tmp_path / "sub/a é.png", 0.143)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"title\nimage,size\n\na,big\n", "line 4: `size` is 'big'"),
        (b"image,size\na,0,143\n", "line 2: there are more cells"),
        (b"image,size,Size\na,1,2\n", "two columns named `size`"),
        (b"picture,size\na,1\n", "no header row"),
        (b"image,size\n", "no rows"),
        ("image,size\né,1\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "cases.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        [row.number("size") for row in read_table(tmp_path / "cases.csv", ["image", "size"])]


def test_formulas_stay_text_in_a_spreadsheet_and_read_back_unchanged(tmp_path):
    names = ["=1+1", "+a", "@b", "-c", "<b>d</b>"]
    write_table(["case", "score"], [(name, -0.5) for name in names], tmp_path / "t.csv")
    cells = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))[1:]
    assert cells == [[name, "-0.5"] for name in ["'=1+1", "'+a", "'@b", "'-c", "<b>d</b>"]]
    assert [row.text("case") for row in read_table(tmp_path / "t.csv", ["case"])] == names


def test_a_failure_while_writing_leaves_earlier_results_whole(tmp_path):
    (tmp_path / "result.json").write_text("old")
    with pytest.raises(ZeroDivisionError), result_folder(tmp_path) as folder:
        (folder / "result.json").write_text("new")
        raise ZeroDivisionError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("result.json", "old")]
    with pytest.raises(InputError, match="--overwrite"):
        refuse_existing(tmp_path, overwrite=False)


def test_a_model_file_round_trips_and_knows_its_kind(tmp_path):
    models.write_model(models.ModelFile("progression", "# Card é", {"k": 15}, {"a.b": np.eye(2)}), tmp_path / "model")
    model = models.read_model(tmp_path / "model")
    assert (model.card, model.settings, model.arrays["a.b"].tolist()) == ("# Card é", {"k": 15}, [[1, 0], [0, 1]])
    with pytest.raises(InputError, match="is a progression model"):
        models.read_model(tmp_path / "model", "radiograph")


def test_a_newer_model_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(models, "FORMAT_VERSION", models.FORMAT_VERSION + 1)
        models.write_model(models.ModelFile("radiograph", "", {}, {}), tmp_path / "model")
    with pytest.raises(InputError, match="newer"):
        models.read_model(tmp_path / "model")


def test_shipped_models_total_under_25_mb():
    assert sum(file.stat().st_size for file in models.SHIPPED.iterdir()) < 25e6
