"""What a result folder was made from, and which of its files this package wrote."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ildcad.errors import InputError
from ildcad.io.output import write_json

FORMAT_VERSION = 1
FILE_NAME, RESULT = "provenance.json", "result.json"


@dataclass(frozen=True)
class Provenance:
    sources: list[str]
    """The images, as absolute paths."""
    relative_sources: list[str]
    """The same from the result folder, which still hold after images and results are moved together."""
    stamp: str
    """Of the images alone."""
    recipe: dict[str, Any]
    """All else that the result depends on."""
    files: dict[str, list[int]]
    """The size and the second of modification of each result."""
    format: int = FORMAT_VERSION

    @staticmethod
    def of(sources: Sequence[Path], folder: Path, stamp: str, recipe: dict[str, Any]) -> "Provenance":
        relative = [os.path.relpath(path, folder) if path.drive == folder.drive else str(path) for path in sources]
        return Provenance([str(path) for path in sources], relative, stamp, json.loads(json.dumps(recipe)), {})

    @staticmethod
    def read(folder: Path) -> "Provenance | None":
        """None where this version cannot vouch for the folder."""
        try:
            found = Provenance(**json.loads((folder / FILE_NAME).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return found if found.format == FORMAT_VERSION else None

    def has_sources_of(self, other: "Provenance") -> bool:
        return self.sources == other.sources or self.relative_sources == other.relative_sources


def _state(file: Path) -> list[int]:
    state = file.stat()
    return [state.st_size, int(state.st_mtime)]


def _names_in(folder: Path) -> list[str]:
    """With the file that marks a finished result last."""
    names = (file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    return sorted(set(names) - {FILE_NAME}, key=lambda name: (name == RESULT, name))


def is_complete(folder: Path, provenance: Provenance) -> bool:
    return all((folder / name).is_file() for name in provenance.files)


def refuse_edited(folder: Path, earlier: Provenance | None, names: Sequence[str]) -> None:
    """Raise if any of the named files is in the folder, but not as it was written."""
    for name in names:
        if (file := folder / name).exists() and _state(file) != (earlier.files if earlier else {}).get(name):
            raise InputError(f"{file} is not as ildcad wrote it. Move it away, or add --overwrite to replace it.")


def withdraw(folder: Path, earlier: Provenance) -> None:
    """Delete a stale result. Other files stay."""
    for name in reversed(_names_in(folder)):
        if name in earlier.files:
            (folder / name).unlink()


def publish(scratch: Path, folder: Path, provenance: Provenance, overwrite: bool) -> None:
    """Move new results into place. If this is cut short, the folder holds a whole result or no ``result.json``."""
    names = _names_in(scratch)
    write_json(asdict(replace(provenance, files={name: _state(scratch / name) for name in names})), scratch / FILE_NAME)
    if not folder.exists():
        scratch.rename(folder)
        return
    earlier = Provenance.read(folder)
    if not overwrite:
        refuse_edited(folder, earlier, names)
    (folder / RESULT).unlink(missing_ok=True)
    if earlier:
        withdraw(folder, earlier)
    for name in (FILE_NAME, *names):
        (folder / name).parent.mkdir(exist_ok=True)
        (scratch / name).replace(folder / name)
