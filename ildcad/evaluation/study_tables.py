"""A study's answers as the tables that training and evaluation read."""

from collections.abc import Iterator, Sequence
from statistics import median

from ildcad.evaluation.answer_sheet import AnswerSheet, Response, answer_sheets
from ildcad.evaluation.study import ANSWERS, FIRST, RATINGS, READS, REJECT, Item, Study, rater_name
from ildcad.io.tables import write_table
from ildcad.progression.verdicts import CLASSES, GRADES

Table = tuple[list[str], list[list[object]]]


def write_study_tables(study: Study) -> list[AnswerSheet]:
    """Write ``ratings.csv`` and ``answers.csv`` anew from all readers' sheets, and return those."""
    sheets = answer_sheets(study)
    ratings = {"radiograph": _region_grades, "reference": _rated_manifest, "blinded": _rater_columns}[study.kind]
    write_table(*ratings(study, sheets), study.folder / RATINGS)
    write_table(*_every_answer(study, sheets), study.folder / ANSWERS)
    return sheets


def progress_lines(study: Study, sheets: Sequence[AnswerSheet]) -> list[str]:
    """How far each reader is, and how long they take."""
    return [
        f"{rater_name(sheet.reader, read)}: {len(seconds)} of {len(study.items)}, median {median(seconds):.0f} s"
        for sheet in sheets
        for read in READS
        if (seconds := [sheet.reads[read][item.case].seconds for item in sheet.completed(study, read)])
    ]


def _responses(study: Study, sheets: Sequence[AnswerSheet]) -> Iterator[tuple[str, str, Item, Response]]:
    for sheet in sheets:
        for read in READS:
            for item in sheet.completed(study, read):
                yield sheet.reader, read, item, sheet.reads[read][item.case]


def _every_answer(study: Study, sheets: Sequence[AnswerSheet]) -> Table:
    def cells(response: Response) -> list[object]:
        side = [] if study.kind == "radiograph" else ["right" if response.is_swapped else "left"]
        answers = [response.answers.get(question) for question in study.design.questions]
        return [*side, *answers, round(response.seconds, 1), response.answered_at]

    asked = [*["baseline_side"] * (study.kind != "radiograph"), *study.design.questions]
    rows = [[item.case, reader, read, *cells(response)] for reader, read, item, response in _responses(study, sheets)]
    return ["case", "reader", "read", *asked, "seconds", "answered_at"], rows


def _region_grades(study: Study, sheets: Sequence[AnswerSheet]) -> Table:
    header, rows = _every_answer(study, sheets)
    return header[:-2], [row[:-2] for row in rows]


def consensus(answers: Sequence[str]) -> str:
    """The median grade, rounded towards stable; or reject, if half of the readers or more rejected the pair."""
    grades = [GRADES.index(answer) - 3 for answer in answers if answer != REJECT]
    return GRADES[int(median(grades)) + 3] if 2 * len(grades) > len(answers) else REJECT


def _rated_manifest(study: Study, sheets: Sequence[AnswerSheet]) -> Table:
    given: dict[str, list[str]] = {}
    for _, read, item, response in _responses(study, sheets):
        if read == FIRST:
            given.setdefault(item.case, []).append(response.answers["change"])
    rows = [
        [item.case, *item.cells.values(), consensus(given[item.case]), len(given[item.case])]
        for item in study.items
        if item.case in given
    ]
    return ["case", *study.items[0].cells, "rating", "readers"], rows


def _rater_columns(study: Study, sheets: Sequence[AnswerSheet]) -> Table:
    """Answers are turned back into the direction of time."""
    raters: dict[str, dict[str, str]] = {}
    for reader, read, item, response in _responses(study, sheets):
        verdicts = CLASSES[:: -1 if response.is_swapped else 1]
        index = study.design.choices.index(response.answers["change"])
        raters.setdefault(rater_name(reader, read), {})[item.case] = verdicts[index]
    rows = [[item.case, *item.cells.values(), *(own.get(item.case) for own in raters.values())] for item in study.items]
    return ["case", *study.items[0].cells, *raters], rows
