"""``ildcad agreement`` on the 2010 paper's own tables, and manifests and ratings as people save them."""

import json

import numpy as np
import pytest

from ildcad.cli.main import main
from ildcad.errors import InputError
from ildcad.evaluation.agreement import agreement
from ildcad.evaluation.pair_manifest import read_pair_manifest
from ildcad.evaluation.rating_table import read_rating_table
from ildcad.evaluation.region_ratings import COLUMNS, read_region_ratings
from ildcad.io.radiograph_manifest import read_radiograph_manifest
from Testing.unit.study_cohorts import read_csv, write_csv

CLASSES = ("regression", "stable", "progression")
TABLE_II = {
    "Strategy I": [[27, 24, 0], [1, 101, 3], [2, 19, 28]],
    "Strategy II": [[33, 18, 0], [5, 97, 3], [2, 14, 33]],
    "Observer I": [[47, 3, 1], [15, 66, 24], [1, 0, 48]],
    "Observer II": [[38, 13, 0], [8, 92, 5], [1, 10, 38]],
}
TABLE_I = [(0.761, 0.611), (0.795, 0.683), (0.785, 0.729), (0.820, 0.740)]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return tmp_path / "table.csv"

    return save


def test_the_papers_table_two_gives_its_table_one(tmp_path):
    columns = [np.repeat(CLASSES, (51, 105, 49)), *(np.repeat(CLASSES * 3, np.ravel(own)) for own in TABLE_II.values())]
    table = write_csv(
        tmp_path / "2010.csv", [["case", "reference", *TABLE_II], *zip(range(205), *columns, strict=True)]
    )
    assert main(["agreement", str(table), "--out", str(tmp_path / "out")]) == 0
    raters = json.loads((tmp_path / "out/result.json").read_text())["raters"]
    assert [(round(own["accuracy"], 3), round(own["kappa"], 3)) for own in raters.values()] == TABLE_I
    assert {name: own["contingency"] for name, own in raters.items()} == TABLE_II
    half_width = 1.96 * np.sqrt(0.761 * 0.239 / 205)
    assert raters["Strategy I"]["accuracy_interval"] == pytest.approx(
        [0.761 - half_width, 0.761 + half_width], abs=0.01
    )
    assert round(float(read_csv(tmp_path / "out/table1-performance.csv")[1]["Kappa"]), 3) == 0.683
    assert len(read_csv(tmp_path / "out/table3-between-raters.csv")) == 6
    assert (tmp_path / "out/report.pdf").read_bytes().startswith(b"%PDF")
    assert main(["agreement", str(table), "--out", str(tmp_path / "out")]) == 1


def test_a_raters_name_stays_text(tmp_path, saved):
    table = saved("case,reference,=$\\frac$<b>\n1,stable,stable\n2,stable,stable\n")
    assert main(["agreement", str(table), "--out", str(tmp_path / "out")]) == 0
    [row] = read_csv(tmp_path / "out/table1-performance.csv")
    assert (row["Rater"], row["Accuracy"], row["Kappa"]) == ("'=$\\frac$<b>", "1.0", "")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffStudy;;\r\n\r\nCase;Reference;Dr. B;Notes\r\n1;R;s;\r\n;;;\r\n2; Stable ;P;hazy\r\n3;p;increase;\r\n",
        "case,reference,Dr. B\n1,-1,0\n2,0.0,+1\n3,1,1\n4,reject,1\n",
        "case\treference\tDr. B\n1\t0\t1\n2\t1\t2\n3\t2\t2\n",
        "case,reference,Dr. B\n1,Moderate-decrease,stable\n2,stable,worse\n3,minor_increase,progression\n",
    ],
)
def test_ratings_read_alike_however_they_are_spelt(saved, text):
    ratings = read_rating_table(saved(text))
    assert ratings.reference.tolist() == [0, 1, 2]
    assert {name: own.tolist() for name, own in ratings.raters.items()} == {"Dr. B": [1, 2, 2]}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,stable,stable\n2,stable,stabel", "line 3: `Ann` is 'stabel'"),
        ("1,stable,1\n2,progression,2", "line 3: `Ann` is '2'"),
        ("1,stable,stable\n1,stable,stable", "line 3: line 2 has the same case"),
        ("1,stable,", "has no rater"),
        ("1,,stable", "no case with a reference"),
    ],
)
def test_doubtful_ratings_are_refused(saved, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_rating_table(saved(f"case,reference,Ann\n{rows}\n"))


def test_errors_are_counted_by_size_and_unrated_cases_are_named(saved):
    rows = "1,massive decrease,R\n2,minor decrease,P\n3,minor increase,S\n4,stable,\n"
    result = agreement(read_rating_table(saved(f"case,reference,Ann\n{rows}")))
    sizes = result["raters"]["Ann"]["errors_by_size"]
    assert sizes["minor"] == {"cases": 2, "errors": 2, "opposite": 1} and sizes["massive"]["errors"] == 0
    assert result["cautions"] == ["Ann rated 3 of 4 cases, and is measured on those."]


def test_a_manifest_of_pairs_saved_by_excel_reads_as_meant(saved, tmp_path):
    rows = "".join(f"P1;ct\\a.nrrd;ct\\b.nrrd;{row}\n" for row in ("Upper;Minor Increase", "-112,5;-3", "lower;Reject"))
    text = f"\ufeffRatings;;;;\n\nPatient;Baseline;Follow-up;Level;Rating\n{rows}"
    [(pair, listed)] = read_pair_manifest(saved(text), "required").items()
    assert pair.scans == (tmp_path / "ct/a.nrrd", tmp_path / "ct/b.nrrd")
    assert [(each.case(each.level), each.grade) for each in listed] == [("P1 upper", 1), ("P1 -112.5", -3)]


def test_a_patients_pairs_are_named_by_their_scans(saved):
    pairs = read_pair_manifest(saved("patient,baseline,followup\nP,p/19/ct,p/20/ct\nP,p/20/ct,p/21/ct\n"), "ignored")
    assert [rows[0].case("upper") for rows in pairs.values()] == ["P 19/ct 20/ct upper", "P 20/ct 21/ct upper"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("P1,a,b,lower,worse", "`rating` is 'worse'"),
        ("P1,a,b,lower,4", "`rating` is '4'"),
        ("P1,a,b,lower,", "`rating` is empty"),
        ("P1,a,b,basal,1", "`level` is 'basal'"),
        ("P1,a,b,upper,1", "line 2 lists this section"),
        ("P2,b,c,upper,1", "another patient"),
    ],
)
def test_a_bad_pair_is_named_by_its_line(saved, row, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read_pair_manifest(saved(f"patient,baseline,followup,level,rating\nP1,a,b,upper,stable\n{row}\n"), "required")


def test_a_manifest_of_radiographs_saved_by_excel_reads_as_meant(saved, tmp_path):
    text = "\ufeffCohort\nImage;Patient;Lesion Mask;Pixel spacing (mm);Label\n"
    text += "a\\x.png;P1;m.png;0,143;ILD\nb\\x.png;p1;;;ILD\n"
    first, second = read_radiograph_manifest(saved(text))
    assert (first.name, first.image, first.spacing_mm) == ("a/x.png", tmp_path / "a/x.png", (0.143, 0.143))
    assert first.patient == second.patient and first.has_reference and not second.has_reference


def test_a_manifest_saved_by_r_reads_as_meant_and_keeps_a_patient_together(saved):
    text = "image,patient,label,lesion_mask,lung_mask,pixel_spacing_mm\n"
    first, second, third = read_radiograph_manifest(
        saved(text + "a.png,M\u00fcller,NA,NA,NA,NA\nb.png,Mu\u0308ller,,,,\nc.png,NA,,,,\n")
    )
    assert (first.lesion_masks, first.lung_mask, first.spacing_mm, first.has_reference) == ((), None, None, True)
    assert first.patient == second.patient and third.patient == "na"


def test_one_image_cannot_stand_in_two_folds(saved):
    with pytest.raises(InputError, match="line 3: line 2 lists this image"):
        read_radiograph_manifest(saved("image,patient\na.png,1\n./a.png,2\n"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [("a,Bo,6", "`right_top` is '6'"), ("z,Bo,1", "no case 'z'"), ("A,ann,2", "graded this case already")],
)
def test_a_bad_grade_is_named_by_its_line(saved, row, cause):
    header = f"case,reader,{','.join(COLUMNS)}\na,Ann,1,2,3,4,5,,1.0,1\n"
    np.testing.assert_equal(
        read_region_ratings(saved(header), ["a"]), {("Ann", "first"): {"a": [1, 2, 3, 4, 5, np.nan, 1, 1]}}
    )
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read_region_ratings(saved(header + row), ["a"])
