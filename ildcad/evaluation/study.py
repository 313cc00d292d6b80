"""A reader study: what is asked about which cases. It is one folder, which several readers may share.

Slicer's own process runs this file, so it imports nothing that Slicer lacks.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ildcad.errors import InputError
from ildcad.io.output import write_json
from ildcad.progression.verdicts import GRADES
from ildcad.radiograph.regions import REGIONS

FORMAT_VERSION = 1
DEFINITION, RATINGS, ANSWERS, READERS = "study.json", "ratings.csv", "answers.csv", "readers"
FIRST, SECOND = READS = ("first", "second")
REJECT = "reject"
WITH_CAD = " with CAD"
GREY_LEVELS = 4095  # of a stored radiograph, whose chest takes the middle half


@dataclass(frozen=True)
class Design:
    questions: tuple[str, ...]
    choices: tuple[str, ...]
    has_random_sides: bool = False


DESIGNS = {
    "radiograph": Design(tuple("_".join(region) for region in REGIONS), tuple("12345")),  # 2007, section III.E
    "reference": Design(("change",), (*GRADES, REJECT)),  # 2010, section II.B
    "blinded": Design(("change",), ("decrease", "stable", "increase"), has_random_sides=True),  # 2010, section IV.C
}


def rater_name(reader: str, read: str) -> str:
    return reader if read == FIRST else reader + WITH_CAD


@dataclass(frozen=True)
class Item:
    """One radiograph, or one pair of sections."""

    case: str
    pictures: str
    """A number that starts the names of its image files, and says nothing else."""
    group: str
    """The items of a group are read one after another."""
    cells: dict[str, Any] = field(default_factory=dict)
    """What the table of ratings says about it, besides the answers."""
    cad: dict[str, Any] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    """The questions that do not apply, such as those on a missing lung."""


@dataclass(frozen=True)
class Study:
    folder: Path
    kind: str
    seed: int
    has_second_read: bool
    items: list[Item]

    @property
    def design(self) -> Design:
        return DESIGNS[self.kind]

    def questions(self, item: Item) -> list[str]:
        return [question for question in self.design.questions if question not in item.absent]

    def save(self) -> None:
        content = {name: value for name, value in asdict(self).items() if name != "folder"}
        write_json({"format": FORMAT_VERSION} | content, self.folder / DEFINITION)


def picture_file(folder: Path, pictures: str, part: str) -> Path:
    return folder / "images" / f"{pictures}-{part}.nrrd"


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        is_newer = content.pop("format") > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged_file(path) from error
    if is_newer:
        raise InputError(f"{path} was made by a newer ildcad. Upgrade to use it.")
    return content


def damaged_file(path: Path) -> InputError:
    return InputError(f"{path} is damaged. Restore it from a backup.")


def open_study(folder: Path) -> Study:
    if not (folder / DEFINITION).is_file():
        raise InputError(f"{folder} holds no reader study. Choose the folder with {DEFINITION}, or create a study.")
    content = read_versioned(folder / DEFINITION)
    try:
        content["items"] = [Item(**item) for item in content["items"]]
        study = Study(folder.absolute(), **content)
    except (KeyError, TypeError) as error:
        raise damaged_file(folder / DEFINITION) from error
    if study.kind not in DESIGNS or not all(item.pictures.isdecimal() for item in study.items):
        raise damaged_file(folder / DEFINITION)
    return study
