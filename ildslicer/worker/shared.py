"""Large arguments that are sent once, and results that the worker keeps between jobs."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from ildslicer.worker.server import read_pickle

Value = TypeVar("Value")


@dataclass(frozen=True)
class Shared(Generic[Value]):
    """A value in a file of its own. Two are equal if they hold the same version, so one can key a ``Memory``."""

    file: Path

    def load(self) -> Value:
        return read_pickle(self.file)


class Memory(Generic[Value]):
    """The last result of a slow step. It is lost when the worker restarts, so a job must be able to make it again."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Value] = {}

    def recall(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._kept:
            self._kept.clear()
            self._kept[key] = make()
        return self._kept[key]
