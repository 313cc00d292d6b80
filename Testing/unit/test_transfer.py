import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

import ildcad.reference
from ildcad.io.identity import Identity
from ildcad.io.radiograph_manifest import read_radiograph_manifest
from ildcad.reference.case import read_case
from ildcad.reference.history import History
from ildcad.reference.pair import read_pair
from ildcad.reference.pairing import pairing_cautions, patient_key
from ildcad.reference.worklist import list_cases
from ildcad.simulation.phantom import chest_phantom
from Testing.benchmarks.rendered_pairs import render_pair
from Testing.unit.command_line import ildcad as run
from Testing.unit.ct_files import dice
from Testing.unit.study_cohorts import read_csv


def pixels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


@pytest.fixture(scope="module")
def truth():
    phantom = chest_phantom((2.0, 2.0, 2.5), seed=3)
    return render_pair(phantom.ct, phantom.lungs, seed=5, is_harsh=True)


@pytest.fixture(scope="module")
def made(truth, tmp_path_factory):
    folder = tmp_path_factory.mktemp("Fall eins")
    for name in ("ct", "radiograph", "lesions", "lungs"):
        sitk.WriteImage(getattr(truth, name), folder / f"{name}.nrrd")
    assert transfer(folder, folder / "cases/=one") == 0
    return folder


@pytest.fixture
def work(made, tmp_path):
    """The images and their case, moved together."""
    return Path(shutil.copytree(made, tmp_path / "moved"))


def transfer(folder, out, *options, radiograph=None):
    radiograph = radiograph or folder / "radiograph.nrrd"
    return run("transfer", folder / "ct.nrrd", radiograph, "--lesions", folder / "lesions.nrrd", "--out", out, *options)


def mean_error(folder, truth):
    case = read_case(folder)
    return np.linalg.norm(read_pair(case).fit(case.annotation).warp(truth.points) - truth.positions, axis=1).mean()


def test_lesions_land_where_the_beam_put_them_with_no_clicks(made, truth):
    case = made / "cases/=one"
    reference, fields = pixels(case / "reference.nrrd"), pixels(case / "lungs.nrrd") > 0
    assert mean_error(case, truth) < 3
    assert set(np.unique(reference)) == {0, 5} and dice(reference > 0, truth.true_lesions & fields) > 0.9
    result = json.loads((case / "result.json").read_text())
    assert result["hidden_percent"] == pytest.approx(100 * (~fields[truth.true_lesions]).mean(), abs=5)
    assert result["is_finished"] and not result["cautions"]


def test_the_transfer_shares_no_code_with_what_renders_its_truth():
    assert not any("simulation" in file.read_text() for file in Path(ildcad.reference.__file__).parent.glob("*.py"))


def test_a_turned_negative_picture_gets_the_same_result_on_its_own_grid(made, truth, tmp_path):
    grey = sitk.GetArrayFromImage(truth.radiograph)
    Image.fromarray(np.rot90(grey.max() - grey)).save(picture := tmp_path / "turned.png")
    masks = ("--lungs", made / "lungs.nrrd")
    out = tmp_path / "out"
    assert transfer(made, out, "--spacing", 0.7, *masks, radiograph=picture) == 0
    found = pixels(out / "reference.nrrd")
    assert dice(found > 0, np.rot90(pixels(made / "cases/=one/reference.nrrd")) > 0) > 0.95
    turned, upright = (read_csv(folder / "landmarks.csv")[1] for folder in (out, made / "cases/=one"))
    assert float(turned["radiograph_row"]) == pytest.approx(639 - float(upright["radiograph_column"]), abs=6)
    assert run("transfer", out, "--landmarks", out / "landmarks.csv", "--out", tmp_path / "again") == 0
    assert dice(pixels(tmp_path / "again/reference.nrrd") > 0, found > 0) > 0.999
    assert np.array_equal(read_pair(read_case(out)).chest.radiograph.pixels, grey - grey.min())


def test_another_persons_radiograph_leaves_the_case_for_a_reader(made, data, tmp_path, capsys):
    stranger = next((data / "radiographs").rglob("0*.png"))
    assert transfer(made, tmp_path / "out", radiograph=stranger) == 0
    assert "match poorly" in capsys.readouterr().out and list_cases(tmp_path)[0].status == "in progress"


def test_a_table_and_point_lists_in_ras_give_the_same_warp_as_the_paper_would(made, truth, tmp_path):
    chosen = np.linspace(0, len(truth.points) - 1, 12).astype(int)
    points, seen = truth.points[chosen], truth.positions[chosen]
    rows = [f"{x};{z};{u / 0.7};{v / 0.7}".replace(".", ",") for (x, _, z), (u, v) in zip(points, seen, strict=True)]
    (tmp_path / "mine.csv").write_text("\n".join(["CT x mm;CT z mm;Radiograph column;Radiograph row", *rows]))
    on_ct = [{"label": str(n), "position": [-x, 0, z]} for n, (x, _, z) in enumerate(points)]
    (tmp_path / "ct.mrk.json").write_text(
        json.dumps({"markups": [{"coordinateSystem": "RAS", "controlPoints": on_ct}]})
    )
    on_film = [f"{n},{-u},{-v},0,0,0,0,1,1,1,0,{n}" for n, (u, v) in enumerate(seen)]
    (tmp_path / "film.fcsv").write_text("\n".join(["# CoordinateSystem = RAS", *on_film[::-1]]))
    errors = []
    for files in (["mine.csv"], ["ct.mrk.json", "film.fcsv"]):
        given = ["--landmarks", *(tmp_path / name for name in files), "--overwrite"]
        assert run("transfer", made / "cases/=one", "--out", tmp_path / "out", *given) == 0
        errors.append(mean_error(tmp_path / "out", truth))
    assert errors[0] == pytest.approx(errors[1]) and errors[0] < 3
    assert run("transfer", made / "cases/=one", "--out", tmp_path / "paper", "--preset", "paper") == 0
    assert mean_error(tmp_path / "paper", truth) > 1.5 * mean_error(made / "cases/=one", truth)


def test_swapped_landmarks_write_nothing(made, tmp_path, capsys):
    rows = read_csv(made / "cases/=one/landmarks.csv")
    for column in ("radiograph_column", "radiograph_row"):
        rows[0][column], rows[1][column] = rows[1][column], rows[0][column]
    (tmp_path / "mine.csv").write_text(
        "\n".join(",".join(row) for row in [rows[0].keys(), *(r.values() for r in rows)])
    )
    assert run("transfer", made / "cases/=one", "--landmarks", tmp_path / "mine.csv", "--out", tmp_path / "out") == 1
    assert "swapped" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_moved_image_is_named_and_only_the_same_image_replaces_it(work, made, capsys):
    case = work / "cases/=one"
    assert read_case(case).sources.radiograph.path == work / "radiograph.nrrd"
    read_case(case).save()
    (work / "radiograph.nrrd").rename(work / "renamed.nrrd")
    assert run("transfer", case, "--out", work / "out") == 1
    assert (
        "radiograph is no longer at" in capsys.readouterr().err and list_cases(case.parent)[0].status == "image moved"
    )
    sitk.WriteImage(sitk.ReadImage(work / "renamed.nrrd")[::-1], work / "other.nrrd")
    assert run("transfer", work / "ct.nrrd", work / "other.nrrd", "--case", case, "--out", work / "out") == 1
    assert "differs" in capsys.readouterr().err
    assert run("transfer", work / "ct.nrrd", work / "renamed.nrrd", "--case", case, "--out", case, "--overwrite") == 0
    assert np.array_equal(pixels(case / "reference.nrrd"), pixels(made / "cases/=one/reference.nrrd"))
    assert list_cases(case.parent)[0].status == "finished"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"outlines": []', '"outlines": [', "case.json is damaged"),
        ('"grades"', '"grads"', "'grades' is missing"),
        ('"base_grade": 5', '"base_grade": 9', "9 is not one of"),
        ('"pixel_mm": [0.7', '"pixel_mm": [NaN', "is not 2 numbers"),
        ('"version": 1', '"version": 2', "newer SlicerILD"),
    ],
)
def test_a_damaged_case_is_refused_and_left_as_it_is(work, capsys, old, new, message):
    file = work / "cases/=one/case.json"
    file.write_text(damaged := file.read_text().replace(old, new))
    assert run("transfer", file.parent, "--out", file.parent, "--overwrite") == 1
    assert message in capsys.readouterr().err and file.read_text() == damaged


def test_every_edit_and_undo_is_saved_and_takes_the_case_out_of_manifests(work):
    manifest, history = work / "cases/manifest.csv", History(read_case(work / "cases/=one"))
    assert run("cases", work / "cases", "--out", manifest) == 0
    (listed,) = read_radiograph_manifest(manifest)
    assert listed.lesion_masks == (work / "cases/=one/reference.nrrd",) and listed.spacing_mm == (0.7, 0.7)
    assert "\n=" not in manifest.read_text()
    history.edit(whole_lungs=("left",))
    history.edit(base_grade=2)
    history.undo()
    saved = read_case(work / "cases/=one").annotation
    assert (saved.whole_lungs, saved.base_grade, saved.is_finished) == (("left",), 5, False)
    history.redo()
    assert read_case(work / "cases/=one").annotation.base_grade == 2
    assert run("cases", work / "cases", "--out", manifest, "--overwrite") == 1


def test_earlier_results_are_not_overwritten(made, capsys):
    assert transfer(made, made / "cases/=one") == 1
    assert "already exists" in capsys.readouterr().err


def test_the_projection_is_the_mean_however_the_scan_was_stored(truth, tmp_path):
    sitk.WriteImage(sitk.DICOMOrient(truth.ct, "RAI"), tmp_path / "ct.nii")
    for name in ("mean.nrrd", "mean.png"):
        assert run("project", tmp_path / "ct.nii", "--out", tmp_path / name) == 0
    found, expected = sitk.ReadImage(tmp_path / "mean.nrrd"), sitk.MeanProjection(truth.ct, 1)
    assert np.allclose(sitk.GetArrayFromImage(found), sitk.GetArrayFromImage(expected), atol=0.01)
    assert np.allclose(found.GetOrigin()[::2], truth.ct.GetOrigin()[::2])
    picture = pixels(tmp_path / "mean.png")
    assert picture.shape == (174, 192) and picture[-10:].mean() > picture[:10].mean()  # the abdomen is at the bottom


@pytest.mark.parametrize(
    ("radiograph", "expected"),
    [
        (Identity("7", study_date="20240131"), ""),
        (Identity(), ""),
        (Identity("8", study_date="20240101"), "different patients"),
        (Identity("7", study_date="20231129"), "33 days apart"),
    ],
)
def test_another_patient_or_over_a_month_is_a_caution(radiograph, expected):
    cautions = pairing_cautions(Identity("7", study_date="20240101"), radiograph)
    assert len(cautions) == bool(expected) and expected in "".join(cautions)


def test_cases_of_one_patient_share_a_key_and_anonymous_ones_do_not():
    assert patient_key(Identity("7"), Identity(), "a") == patient_key(Identity(), Identity("7"), "b")
    assert patient_key(Identity("anon"), Identity(), "a") != patient_key(Identity("anon"), Identity(), "b")
