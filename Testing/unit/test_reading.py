"""The mechanism behind every reader study."""

import itertools
import json

import pytest

from ildcad.errors import InputError
from ildcad.evaluation.reading import Reading
from ildcad.evaluation.study import Item, Study, open_study
from ildcad.evaluation.study_tables import consensus, write_study_tables
from Testing.unit.study_cohorts import read_all, read_csv


def new_study(folder, kind="blinded", seed=0, has_second_read=False, group_size=1):
    items = [Item(f"case {n}", f"{n:04}", str(n // group_size), {"reference": "minor increase"}) for n in range(12)]
    Study(folder, kind, seed, has_second_read, items).save()
    return open_study(folder)


def plan(reading):
    shown = []
    for reading.position, item in enumerate(reading.order):  # noqa: B020
        shown.append((item.case, reading.is_swapped))
    return shown


def test_order_and_sides_follow_from_the_seed_and_the_reader(tmp_path):
    study = new_study(tmp_path / "a")
    first = plan(Reading(study, "Ann"))
    assert plan(Reading(study, " ANN")) == first
    assert sum(is_swapped for _, is_swapped in first) == 6 and len(dict(first)) == 12
    for other in (plan(Reading(study, "Bo")), plan(Reading(new_study(tmp_path / "b", seed=1), "Ann"))):
        assert list(dict(other)) != list(dict(first)) and dict(other) != dict(first)


def test_the_reference_rater_gets_a_pairs_sections_together_and_the_baseline_on_the_left(tmp_path):
    reading = Reading(new_study(tmp_path, "reference", group_size=3), "Ann")
    assert [len(list(run)) for _, run in itertools.groupby(item.group for item in reading.order)] == [3] * 4
    assert not any(is_swapped for _, is_swapped in plan(reading))


def test_each_answer_is_saved_at_once_with_the_time_that_the_case_was_shown(tmp_path):
    study, now = new_study(tmp_path, "radiograph"), [0.0]
    reading = Reading(study, "Ann", lambda: now[0])
    reading.start_clock()
    now[0] += 7
    reading.answer("right_top", "4")
    now[0] += 1000  # the program dies here

    resumed = Reading(study, "Ann", lambda: now[0])
    assert (resumed.item, resumed.answers) == (reading.item, {"right_top": "4"})
    resumed.move(1)
    assert resumed.position == 0
    resumed.start_clock()
    for question in resumed.unanswered:
        now[0] += 2
        resumed.answer(question, "1")
    resumed.move(1)
    write_study_tables(study)
    [row] = read_csv(tmp_path / "answers.csv")
    assert (row["right_top"], row["left_top"], row["seconds"]) == ("4", "1", "21.0")
    assert Reading(study, "Ann").position == 1


def test_readers_who_work_at_the_same_time_lose_nothing(tmp_path):
    study = new_study(tmp_path)
    readings = [Reading(study, name) for name in ("Ann", "a/b", "a:b", "=Bo")]
    for _, reading in itertools.product(range(12), readings):
        reading.answer("change", "stable")
        reading.move(1)
    write_study_tables(study)
    assert len(read_csv(tmp_path / "answers.csv")) == 48 and "'=Bo" in read_csv(tmp_path / "ratings.csv")[0]


def test_answers_are_turned_back_into_the_direction_of_time(tmp_path):
    read_all(
        new_study(tmp_path, has_second_read=True), "Ann", lambda own, _: "decrease" if own.is_swapped else "increase"
    )
    assert {(row["Ann"], row["Ann with CAD"]) for row in read_csv(tmp_path / "ratings.csv")} == {("progression",) * 2}


def test_the_cad_is_shown_only_after_the_first_read_which_it_then_locks(tmp_path):
    study = new_study(tmp_path, has_second_read=True)
    reading, other_window = Reading(study, "Ann"), Reading(study, "Ann")
    while reading.item:
        reading.begin_second_read()
        assert not reading.shows_cad
        reading.answer("change", "stable")
        reading.move(1)
    reading.begin_second_read()
    resumed = Reading(study, "Ann")
    resumed.move(-1)
    assert resumed.shows_cad and resumed.position == 0 and not resumed.answers
    with pytest.raises(InputError, match="first cannot be changed"):
        other_window.answer("change", "increase")


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["minor decrease", "stable"], "stable"),
        (["minor increase", "massive increase", "reject"], "moderate increase"),
        (["stable", "reject"], "reject"),
    ],
)
def test_several_reference_raters_give_their_median(answers, expected):
    assert consensus(answers) == expected


def test_a_bad_name_folder_or_file_is_explained(tmp_path):
    with pytest.raises(InputError, match="holds no reader study"):
        open_study(tmp_path)
    study = new_study(tmp_path)
    for name in ("", "Reference", "Ann with CAD"):
        with pytest.raises(InputError, match="name"):
            Reading(study, name)
    Reading(study, "Ann").answer("change", "stable")
    [sheet] = (tmp_path / "readers").iterdir()
    sheet.write_text(sheet.read_text()[:30])
    with pytest.raises(InputError, match="damaged"):
        Reading(study, "Ann")
    (tmp_path / "study.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer ildcad"):
        open_study(tmp_path)
