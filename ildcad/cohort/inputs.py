"""Telling whether an input has changed."""

import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

DETACHED_DATA = re.compile(rb"^(?:data ?file:|ElementDataFile *=) *(.+?)\s*$", re.MULTILINE)


def files_of(path: Path) -> list[Path]:
    """Every file that reading ``path`` may touch."""
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        walk = os.walk(path if path.is_dir() else path.parent)
        return sorted(
            file
            for parent, _, names in walk
            for name in names
            if not name.startswith(".") and (file := Path(parent, name)).is_file()
        )
    if path.suffix.lower() in (".nhdr", ".mhd") and (named := DETACHED_DATA.search(path.read_bytes())):
        data = path.parent / os.fsdecode(named[1])
        return [path, data] if data.is_file() else files_of(path.parent)
    return [path]


def stamp(paths: Iterable[Path]) -> str:
    """Changes when any of the files is written or replaced, and reads none of them.

    The time of the last change of status is included because copying tools restore the time of modification.
    """
    states = [file.stat() for path in paths for file in files_of(path)]
    text = repr([(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states]).encode()
    return f"{zlib.crc32(text):08x}{zlib.adler32(text):08x}"
