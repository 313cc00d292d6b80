"""The file at the heart of a case folder, and its links to the images."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ildcad.errors import InputError
from ildcad.io.output import written_whole

CASE_FILE, PREVIOUS_FILE = "case.json", "case.previous.json"
FORMAT, VERSION = "SlicerILD case", 1

Parsed = TypeVar("Parsed")


class DamagedCaseError(InputError):
    """``case.json`` cannot be read. The save before it may still be whole."""

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause = cause
        super().__init__(f"{cause} {remedy}.")


class MovedImageError(InputError):
    """``kind`` is ``CT`` or ``radiograph``."""

    def __init__(self, kind: str, problem: str) -> None:
        self.kind, self.cause = kind, f"The case's {kind} {problem}."
        super().__init__(f"{self.cause} Put it back, or name it: `ildcad transfer CT RADIOGRAPH --case DIR`.")


@dataclass(frozen=True)
class ImageLink:
    path: Path
    fingerprint: str

    def to_json(self, folder: Path) -> dict[str, str]:
        """Both paths, so that the case can move with its images or without them."""
        path, folder = self.path.resolve(), folder.resolve()
        relative = Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path
        return {"path": relative.as_posix(), "absolute_path": str(path), "fingerprint": self.fingerprint}

    @staticmethod
    def from_json(stored: dict[str, str], folder: Path) -> "ImageLink":
        relative, absolute = (folder.resolve() / stored["path"]).resolve(), Path(stored["absolute_path"])
        return ImageLink(absolute if absolute.exists() and not relative.exists() else relative, stored["fingerprint"])

    def existing(self, kind: str) -> Path:
        if not self.path.exists():
            raise MovedImageError(kind, f"is no longer at {self.path}")
        return self.path

    def require_same(self, kind: str, found: str) -> None:
        if found != self.fingerprint:
            raise MovedImageError(kind, f"differs from the image at {self.path}")


def fingerprint(values: np.ndarray, *geometry: float) -> str:
    """Tells one image from another, from a sample of its values."""
    sample = np.ascontiguousarray(values[..., ::5, ::5], "<f4")
    described = np.rint(np.array([*values.shape, *geometry]) * 10).astype("<i8")
    return hashlib.sha256(sample.tobytes() + described.tobytes()).hexdigest()[:32]


def is_case_folder(folder: Path) -> bool:
    return (folder / CASE_FILE).is_file() or (folder / PREVIOUS_FILE).is_file()


def read_case_file(folder: Path, parse: Callable[[dict[str, Any]], Parsed], name: str = CASE_FILE) -> Parsed:
    if not is_case_folder(folder):
        raise InputError(
            f"{folder} is not a case: it holds no {CASE_FILE}. Give a case folder, or a CT and a radiograph."
        )
    try:
        stored = json.loads((folder / name).read_text("utf-8-sig"))
        if stored["format"] != FORMAT:
            raise ValueError(f"its format is not '{FORMAT}'")
        if stored["version"] <= VERSION:
            return parse(stored)
    except (FileNotFoundError, KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        has_earlier = name == CASE_FILE and (folder / PREVIOUS_FILE).is_file()
        remedy = (
            f"Copy {PREVIOUS_FILE}, the save before the last, over it" if has_earlier else "Restore it from a backup"
        )
        raise DamagedCaseError(f"{folder.name}/{name} is damaged ({cause}).", remedy) from error
    raise InputError(f"{folder.name} was saved by a newer SlicerILD. Update to open it.")


def write_case_file(content: dict[str, Any], folder: Path) -> None:
    """Keep the last save as ``PREVIOUS_FILE``. The new one is on the disk before it takes that one's place."""
    with written_whole(folder / CASE_FILE) as scratch:
        with scratch.open("w", encoding="utf-8") as file:
            fields = {"format": FORMAT, "version": VERSION, **content}.items()
            lines = (f' "{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}' for key, value in fields)
            file.write("{\n" + ",\n".join(lines) + "\n}\n")
            file.flush()
            os.fsync(file.fileno())
        if (folder / CASE_FILE).exists():
            shutil.copyfile(folder / CASE_FILE, scratch.with_name(PREVIOUS_FILE))
