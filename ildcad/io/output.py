"""Writing results whole or not at all, and never over earlier ones unasked."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ildcad.errors import InputError


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Raise if writing to ``path`` would replace something. An empty folder is nothing."""
    if not overwrite and path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} already exists. Choose another --out, or add --overwrite to replace it.")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same name, which becomes ``path`` if the block succeeds."""
    with result_folder(path.parent) as scratch:
        yield scratch / path.name


@contextmanager
def result_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into ``folder`` if the block succeeds.

    Other files in ``folder`` are kept. ``result.json`` moves last, so its presence marks a finished result.
    """
    is_new = not folder.exists()
    scratch = (folder.parent if is_new else folder) / f".partial-{uuid.uuid4().hex[:8]}"
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if is_new and not folder.exists():
            scratch.rename(folder)
            return
        for file in sorted(scratch.rglob("*"), key=lambda file: (file.name == "result.json", file)):
            target = folder / file.relative_to(scratch)
            if file.is_file():
                file.replace(target)
                continue
            if target.is_symlink():  # in a folder from elsewhere, it could lead anywhere
                target.unlink()
            target.mkdir(exist_ok=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_json(content: object, path: Path) -> None:
    """Write strict JSON: a missing number must be ``None``, not NaN."""
    with written_whole(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n", "utf-8")
