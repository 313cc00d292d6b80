"""One reader's answers. Each reader has a file of their own, so readers on a shared drive never collide."""

import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ildcad.cohort.naming import file_name
from ildcad.errors import InputError
from ildcad.evaluation.rating_table import NOT_RATERS
from ildcad.evaluation.study import (
    FORMAT_VERSION,
    READERS,
    READS,
    WITH_CAD,
    Item,
    Study,
    damaged_file,
    read_versioned,
)
from ildcad.io.output import write_json
from ildcad.io.tables import column_name


@dataclass
class Response:
    is_swapped: bool = False
    """Whether the follow-up was on the left."""
    answers: dict[str, str] = field(default_factory=dict)
    """By question, as given: about the right image against the left."""
    seconds: float = 0.0
    answered_at: str = ""


@dataclass
class AnswerSheet:
    reader: str
    reads: dict[str, dict[str, Response]]
    """By read, and then by case."""

    def is_complete(self, study: Study, read: str, item: Item) -> bool:
        return set(study.questions(item)) <= set(self.reads[read].get(item.case, Response()).answers)

    def completed(self, study: Study, read: str) -> list[Item]:
        return [item for item in study.items if self.is_complete(study, read, item)]

    def save(self, study: Study) -> None:
        write_json({"format": FORMAT_VERSION} | asdict(self), _file(study, self.reader))


def _file(study: Study, reader: str) -> Path:
    key = column_name(reader)
    return study.folder / READERS / f"{file_name(key)}-{zlib.crc32(key.encode()):08x}.json"


def _read(path: Path) -> AnswerSheet:
    content = read_versioned(path)
    try:
        reads = {read: {case: Response(**own) for case, own in content["reads"][read].items()} for read in READS}
        return AnswerSheet(content["reader"], reads)
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged_file(path) from error


def answer_sheet(study: Study, reader: str) -> AnswerSheet:
    """A reader's sheet, which is empty for a new one. Letter case and spacing do not tell readers apart."""
    reader = " ".join(reader.split())
    if not reader:
        raise InputError("Enter the reader's name.")
    if column_name(reader) in NOT_RATERS or column_name(reader).endswith(WITH_CAD.lower().replace(" ", "_")):
        raise InputError(f"The table of ratings needs {reader!r} for a column of its own. Enter another name.")
    path = _file(study, reader)
    return _read(path) if path.exists() else AnswerSheet(reader, {read: {} for read in READS})


def answer_sheets(study: Study) -> list[AnswerSheet]:
    """Every reader's. Copies that a person or a syncing tool left beside them do not count."""
    found = {path: _read(path) for path in sorted((study.folder / READERS).glob("[!.]*.json"))}
    return [sheet for path, sheet in found.items() if path == _file(study, sheet.reader)]
