"""A table of cases with a reference and a column for each rater."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ildcad.errors import InputError
from ildcad.evaluation.agreement import MISSING, Ratings
from ildcad.io.tables import Row, folded, read_table
from ildcad.progression.verdicts import CLASSES, GRADES

NOT_RATERS = {"", "case", "reference", "patient", "patient_id", "level", "fold", "seconds", "id", "index", "unnamed:_0"}
NO_ANSWER = {"", "-", "na", "n/a", "#n/a", "nan", "null", "reject", "rejected", "not assessable"}
DIRECTIONS = (
    ("regression", "r", "decrease", "decreased", "better", "improved"),
    ("stable", "s", "unchanged", "same", "no change"),
    ("progression", "p", "increase", "increased", "worse", "worsened"),
)
WORDS = {word: sign for sign, words in enumerate(DIRECTIONS, -1) for word in words}
MAX_CLASSES = 11

Answer = str | int | None


def read_rating_table(path: Path, has_reference: bool = True) -> Ratings:
    """Columns: ``case``, ``reference``, optionally ``patient``, and the raters.

    Words and signed numbers are grouped into regression, stable and progression. If the whole table holds whole numbers
    of 0 or more, each is a class of its own, in order.
    """
    rows = read_table(path, ("case", "reference") if has_reference else ("case",))
    lines: dict[str, int] = {}
    for row in rows:
        if (line := lines.setdefault(_key(row), row.line)) != row.line:
            raise row.error(f"line {line} has the same case. Keep one row for each.")
    columns, cautions = {}, []
    for name in rows[0].headings:
        answers = [_answer(row.text(name)) for row in rows]
        if (name == "reference" and has_reference) or (name not in NOT_RATERS and any(map(_is_rating, answers))):
            columns[name] = answers
        elif name not in NOT_RATERS:
            cautions.append(f"The column {rows[0].headings[name]} holds no ratings, and was passed over.")
    if not set(columns) - {"reference"}:
        raise InputError(f"{path.name} has no rater. Add a column of ratings for each, headed by their name.")

    classes, indices = _classified(rows, columns)
    reference = indices.pop("reference", np.zeros(len(rows), int))
    if not (kept := np.flatnonzero(reference != MISSING)).size:
        raise InputError(f"{path.name} has no case with a reference. Fill in the `reference` column.")
    if len(kept) < len(rows):
        cautions.append(f"{len(rows) - len(kept)} of {len(rows)} cases have no reference, and were left out.")
    sizes = _sizes([columns["reference"][n] for n in kept]) if has_reference and classes == CLASSES else None
    return Ratings(
        classes,
        [rows[n].text("case") for n in kept],
        [_patient(rows[n]) or _key(rows[n]) for n in kept],
        reference[kept],
        {rows[0].headings[name]: answers[kept] for name, answers in indices.items()},
        sizes,
        tuple(cautions),
    )


def _patient(row: Row) -> str:
    return folded(row.text("patient") or row.text("patient_id"))


def _key(row: Row) -> str:
    return "\n".join([folded(row.required("case")), _patient(row), row.text("level").casefold()])


def _answer(text: str) -> Answer:
    if number := re.fullmatch(r"([+-]?\d{1,9})([.,]0+)?", text.replace("\N{MINUS SIGN}", "-")):
        return int(number[1])
    words = re.sub(r"[\s_]+|(?<=\w)-", " ", text.casefold())
    return None if words in NO_ANSWER else words


def _is_rating(answer: Answer) -> bool:
    return isinstance(answer, int) or answer in WORDS or answer in GRADES


def _grade(answer: str | int) -> int:
    if isinstance(answer, int):
        return answer
    return WORDS[answer] if answer in WORDS else GRADES.index(answer) - 3


def _classified(rows: Sequence[Row], columns: dict[str, list[Answer]]) -> tuple[tuple[str, ...], dict[str, np.ndarray]]:
    given = {answer for answers in columns.values() for answer in answers if _is_rating(answer)}
    numbers = [answer for answer in given if isinstance(answer, int)]
    is_scale = len(numbers) == len(given) and min(numbers, default=-1) >= 0
    for name, answers in columns.items():
        is_signed = any(isinstance(answer, int) and answer < 0 for answer in answers)
        for row, answer in zip(rows, answers, strict=True):
            if isinstance(answer, int):  # 2 could be moderate increase, or the second or third of three classes
                is_valid = answer < MAX_CLASSES if is_scale else abs(answer) <= (3 if is_signed else 1)
            else:
                is_valid = answer is None or _is_rating(answer)
            if not is_valid:
                scale = f"a whole number up to {MAX_CLASSES - 1}" if is_scale else "regression, stable or progression"
                raise row.error(
                    f"`{row.headings[name]}` is {row.text(name)!r}. Write {scale}, or delete the column if it is "
                    "not a rater's."
                )

    def index(answer: Answer) -> int:
        if answer is None:
            return MISSING
        return _grade(answer) - min(numbers) if is_scale else int(np.sign(_grade(answer))) + 1

    classes = tuple(map(str, range(min(numbers), max(numbers) + 1))) if is_scale else CLASSES
    return classes, {name: np.array([index(answer) for answer in answers]) for name, answers in columns.items()}


def _sizes(reference: Sequence[Answer]) -> np.ndarray | None:
    """Only a reference on seven points has them. From -1, 0 and 1 alone that cannot be told."""
    grades = np.abs([_grade(answer or 0) for answer in reference])
    if any(WORDS.get(str(answer)) for answer in reference):
        return None
    return grades if grades.max() > 1 or {"minor decrease", "minor increase"} & set(reference) else None
