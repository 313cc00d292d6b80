"""Both papers' studies from start to finish on the command line, on simulated cohorts with scripted readers."""

import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from sklearn.metrics import roc_auc_score

from ildcad.evaluation.study import open_study, picture_file
from ildcad.io.radiograph_folder import radiographs_in
from ildcad.radiograph.model import load_model
from Testing.unit.command_line import ildcad
from Testing.unit.radiograph_files import write_dicom
from Testing.unit.study_cohorts import radiograph_cohort, read_all, read_csv, section_cohort, volume_pair, write_csv


def result_in(folder):
    return json.loads((folder / "result.json").read_text())


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return radiograph_cohort(tmp_path_factory.mktemp("Röntgen bilder"), 4, 2)


@pytest.fixture(scope="module")
def graded(manifest):
    """A finished study. Ann sees the obvious lesion alone; Bo guesses, until the CAD is shown."""
    folder, random = manifest.parent / "study", np.random.default_rng(0)
    assert ildcad("study", "radiograph", manifest, "--out", folder, "--second-read") == 0

    def sees(reading, question):
        return "5" if "fibrosis" in reading.item.case and question == "right_bottom" else "1"

    read_all(open_study(folder), "Ann", sees)
    read_all(
        open_study(folder), "Bo", lambda own, asked: sees(own, asked) if own.shows_cad else str(random.integers(1, 6))
    )
    return folder


def test_the_radiograph_study_gives_the_papers_tables(manifest, graded, capsys):
    out, lost = manifest.parent / "evaluation", manifest.with_name("one lost.csv")
    lost.write_text(manifest.read_text() + "gone.png,P9,,,\n")
    command = ["evaluate", "radiograph", lost, "--ratings", graded, "--folds", 2, "--classifiers", "lda", "qda"]
    assert ildcad(*command, "--out", out) == 1
    assert "gone: one lost.csv, line 8" in capsys.readouterr().err
    result = result_in(out)
    pixels = result["pixels"]["lda"]
    assert pixels["obvious"]["auc"] > 0.9 > pixels["all"]["auc"] > pixels["very subtle"]["auc"]
    assert pixels["subtle"] == {"auc": None, "interval": None}
    assert [result["region_counts"][scope]["all"] for scope in result["region_counts"]] == [48, 36]

    regions = read_csv(out / "regions.csv")
    peripheral = [row for row in regions if "perihilar" not in row["region"]]
    for scope, rows in (("all_regions", regions), ("excluding_perihilar", peripheral)):
        for kind, rater in (("regions", "lda"), ("readers", "Bo"), ("readers", "Ann with CAD")):
            area = roc_auc_score([row["reference"] != "normal" for row in rows], [float(row[rater]) for row in rows])
            assert result[kind][rater][scope]["all"]["auc"] == pytest.approx(area, abs=0.01)
    tests = {(own["rater"], own["against"]): own["all_regions"]["obvious"] for own in result["comparisons"]}
    assert tests["Bo", "lda"]["hanley_mcneil_p"] < 0.05 and tests["Bo with CAD", "Bo"]["difference"] > 0
    assert float(read_csv(out / "table2-pixels.csv")[0]["LDA"]) == pytest.approx(pixels["obvious"]["auc"], abs=1e-5)
    assert [row["case"] for row in read_csv(out / "failures.csv")] == ["gone"]
    assert all(np.std(Image.open(out / f"{name}.png")) > 10 for name in ("figure4-pixel-roc", "worst-errors"))


def test_a_trained_model_scores_regions_in_evaluation_as_in_detection(manifest, tmp_path, monkeypatch):
    cache, model = ["--cache", manifest.parent / "ildcad-cache"], tmp_path / "site.npz"
    assert ildcad("train", "radiograph", manifest, "--preset", "paper", "--out", model, *cache) == 0
    assert "4 outlined, 2 normal" in load_model(model).card
    with monkeypatch.context() as patch:
        patch.delattr("ildcad.evaluation.radiograph_cases.read_radiograph")  # the cache must do
        assert ildcad("evaluate", "radiograph", manifest, "--model", model, "--out", tmp_path / "test", *cache) == 0
    one = write_csv(
        manifest.with_name("one.csv"), [["image", "lung_mask", "pixel_spacing_mm"], ["fibrosis0.png", "lungs.png", 0.2]]
    )
    assert ildcad("detect", one, "--model", model, "--out", tmp_path / "out") == 0
    detected = [region["score"] for region in result_in(tmp_path / "out/fibrosis0")["regions"]]
    evaluated = [float(row["lda"]) for row in read_csv(tmp_path / "test/regions.csv")[:8]]
    assert evaluated == pytest.approx(detected, abs=0.01) and np.argmax(detected) == 2


def test_region_grades_train_a_model_without_outlines(manifest, graded, tmp_path):
    bare = manifest.with_name("no outlines.csv")
    bare.write_text(manifest.read_text().replace("lesions.png", ""))
    rows = [row for row in read_csv(graded / "ratings.csv") if row["reader"] == "Ann"]
    ratings = write_csv(tmp_path / "ann.csv", [list(rows[0]), *(row.values() for row in rows)])
    assert ildcad("train", "radiograph", bare, "--out", tmp_path / "site.npz") == 1
    assert ildcad("train", "radiograph", bare, "--ratings", ratings, "--out", tmp_path / "site.npz") == 0
    assert "6 graded by region" in load_model(tmp_path / "site.npz").card
    assert (
        ildcad("detect", manifest.with_name("fibrosis1.png"), "--model", tmp_path / "site.npz", "--out", tmp_path) == 0
    )
    assert np.argmax([region["score"] for region in result_in(tmp_path / "fibrosis1")["regions"]]) == 2


def test_answers_are_never_overwritten(manifest, graded, capsys):
    assert ildcad("study", "radiograph", manifest, "--out", graded, "--overwrite") == 1
    assert ildcad("study", "status", graded) == 0
    assert "Bo with CAD: 6 of 6" in capsys.readouterr().out


def test_a_folder_is_detected_in_two_processes_and_resumed(manifest, tmp_path, capsys):
    for name in ("fibrosis0", "healthy4"):
        (tmp_path / name).mkdir()
        shutil.copy(manifest.with_name(f"{name}.png"), tmp_path / name / "chest.png")
    (tmp_path / "broken.png").write_bytes(b"\x89PNG")
    assert ildcad("detect", tmp_path, "--out", tmp_path / "out", "--jobs", 2) == 1
    assert "1 failed, 2 new" in capsys.readouterr().out
    (tmp_path / "broken.png").unlink()
    shutil.copy(manifest.with_name("healthy5.png"), tmp_path / "healthy4/chest.png")
    assert ildcad("detect", tmp_path, "--out", tmp_path / "out") == 0
    printed = capsys.readouterr().out
    assert "1 kept, 1 redone" in printed and "(redone: an input has changed)" in printed
    scores = [float(row["score"]) for row in read_csv(tmp_path / "out/summary.csv")]
    assert scores == pytest.approx([result_in(tmp_path / f"out/chest-{n}")["score"] for n in (1, 2)], abs=1e-4)


def test_a_dicom_folder_gives_the_frontal_view_of_each_study(manifest, tmp_path):
    pixels = np.asarray(Image.open(manifest.with_name("healthy4.png")))
    for study, view in ((1, "PA"), (1, "LL"), (2, "PA")):
        (tmp_path / f"in/{study}").mkdir(parents=True, exist_ok=True)
        write_dicom(tmp_path / f"in/{study}/{view}", pixels, 16, ViewPosition=view, StudyInstanceUID=f"1.2.{study}")
    assert radiographs_in(tmp_path / "in", tmp_path / "out") == [tmp_path / "in/1/PA", tmp_path / "in/2/PA"]
    assert ildcad("detect", tmp_path / "in/1", "--out", tmp_path / "out", "--pdf", "--dicom") == 0
    assert (tmp_path / "out/1/report.pdf").exists() and list((tmp_path / "out/1/dicom").iterdir())
    assert ildcad("detect", manifest.with_name("healthy4.png"), "--out", tmp_path / "out", "--dicom") == 1


def test_ratings_of_sections_feed_training_and_evaluation_as_they_are(tmp_path):
    truth = ["moderate increase", "stable", "moderate decrease"] * 3 + ["reject"]
    pairs = section_cohort(tmp_path / "scans", truth)
    assert ildcad("study", "reference", pairs, "--out", tmp_path / "reference") == 0
    read_all(open_study(tmp_path / "reference"), "Expert", lambda reading, _: truth[int(reading.item.case[1:])])
    rated = tmp_path / "reference/ratings.csv"
    assert ildcad("study", "blinded", rated, "--out", tmp_path / "blinded", "--second-read") == 0

    def looks(reading, question):
        files = [picture_file(reading.study.folder, reading.item.pictures, part) for part in ("baseline", "followup")]
        left, right = (
            sitk.GetArrayFromImage(sitk.ReadImage(file)).mean() for file in files[:: -1 if reading.is_swapped else 1]
        )
        return "stable" if abs(right - left) < 3 else "increase" if right > left else "decrease"

    read_all(open_study(tmp_path / "blinded"), "Ann", looks)
    read_all(open_study(tmp_path / "blinded"), "Bo", lambda *_: "stable")
    grid = ["--try-classifiers", "lda", "--try-dissimilarities", "l1", "chi-square"]
    assert (
        ildcad("evaluate", "progression", rated, "--ratings", tmp_path / "blinded", "--out", tmp_path / "out", *grid)
        == 0
    )
    result = result_in(tmp_path / "out")
    assert (result["cases"], result["from_cache"], len(result["systems"])) == (9, 9, 5)
    raters = result["raters"]
    assert (raters["Ann"]["kappa"], raters["Bo"]["kappa"], raters["Strategy I"]["accuracy"]) == (1, 0, 1)
    assert raters["Bo"]["errors_by_size"]["moderate"] == {"cases": 6, "errors": 6, "opposite": 0}
    assert ildcad("agreement", tmp_path / "out/sections.csv", "--out", tmp_path / "again") == 0
    assert result_in(tmp_path / "again")["raters"] == raters
    assert ildcad("train", "progression", rated, "--out", tmp_path / "site.npz") == 0


def test_a_cohort_of_volumes_is_compared_and_resumed(tmp_path, capsys):
    pairs = volume_pair(tmp_path / "scans")
    pairs.write_text(pairs.read_text() + "Jones,gone.nrrd,lost.nrrd\n")
    for status in ("new", "kept"):
        assert ildcad("compare", pairs, "--out", tmp_path / "out") == 1
        assert f"1 {status}, 1 failed" in capsys.readouterr().out
    smith, jones = read_csv(tmp_path / "out/summary.csv")
    assert smith["verdict"] == result_in(tmp_path / "out/Smith")["verdict"] and "line 3" in jones["error"]
