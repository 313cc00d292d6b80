"""Large arguments that are sent once, and results that the worker keeps between jobs."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from ildcad.progress import Progress
from ildslicer.worker.transfer import read_value

Value = TypeVar("Value")


@dataclass(frozen=True)
class Shared(Generic[Value]):
    """A value in a file of its own. Two are equal if they hold the same version, so one can key a ``Memory``."""

    file: Path

    def load(self) -> Value:
        return read_value(self.file)


@dataclass(frozen=True)
class StampedFile:
    """A file as it is now. It differs from the same path once that has been written again."""

    path: Path
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(path, path.stat().st_mtime_ns if path.exists() else 0)


_memories: list["Memory[Any]"] = []


class Memory(Generic[Value]):
    """The last result of a slow step. It is lost when the worker restarts, so a job must be able to make it again."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Value] = {}
        _memories.append(self)

    def clear(self) -> None:
        self._kept.clear()

    def recall(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._kept:
            self.clear()
            self._kept[key] = make()
        return self._kept[key]


def clear_memories(progress: Progress) -> None:
    for memory in _memories:
        memory.clear()
