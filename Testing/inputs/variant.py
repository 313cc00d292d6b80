"""One way in which users save a file, and what must come of it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Variant:
    write: Callable[..., Path]
    """From an empty folder and the clean image to what the user gives."""
    refused: str = ""
    flagged: str = ""
    """Words of the message, or of a caution. With neither, the result is the clean file's."""
    is_exact: bool = False
    """Whether it holds the clean file's very values."""
    loads_in_slicer: bool = True
    """False where Slicer itself unpacks, sorts or refuses the files before a module sees them."""


def in_slicer(variants):
    return [name for name, variant in variants.items() if variant.loads_in_slicer]


def truncated(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    return path
