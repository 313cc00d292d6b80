"""Arrays that were slow to compute, kept under a digest of everything that they depend on."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import ildcad
from ildcad.cohort.inputs import files_of, stamp
from ildcad.errors import InputError
from ildcad.io.output import written_whole

FORMAT_VERSION = 1
FOLDER_NAME = "ildcad-cache"


def cache_folder(chosen: Path | None, out: Path) -> Path:
    """By default it lies beside the output: it is derived from patients' images, so it stays with them."""
    folder = (chosen or out.resolve().parent / FOLDER_NAME).resolve()
    try:
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise InputError(f"The feature cache cannot be made at {folder}. Choose a folder with --cache.") from error
    return folder


@lru_cache(maxsize=64)
def _content_digest(path: Path, current_stamp: str) -> str:
    digests = []
    for file in files_of(path):
        with file.open("rb") as content:
            digests.append(hashlib.file_digest(content, "sha256").digest())
    return hashlib.sha256(b"".join(digests)).hexdigest()


def cached(
    folder: Path, inputs: Sequence[Path | None], settings: object, compute: Callable[[], Mapping[str, Any]]
) -> tuple[Path, bool]:
    """The ``.npz`` file of ``compute()``, and whether it was there already.

    Inputs count by their content, so a cohort may be moved or renamed. ``settings`` is anything that JSON can hold.
    """
    contents = [path and _content_digest(path, stamp([path])) for path in inputs]
    key = json.dumps([FORMAT_VERSION, ildcad.__version__, contents, settings], sort_keys=True)
    entry = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    if _is_sound(entry):
        return entry, True
    arrays = compute()
    with written_whole(entry) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)
    return entry, False


def _is_sound(entry: Path) -> bool:
    try:
        with zipfile.ZipFile(entry) as archive:
            return archive.testzip() is None
    except (FileNotFoundError, zipfile.BadZipFile, zlib.error, EOFError):
        return False
