"""Editing a case with undo. Every step is saved at once, so a crash loses nothing."""

from typing import Any

from ildcad.reference.annotation import Annotation
from ildcad.reference.case import Case


class History:
    def __init__(self, case: Case) -> None:
        self.case = case
        self._undone: list[Annotation] = []
        self._done: list[Annotation] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def edit(self, **changes: Any) -> None:
        """Change fields of the annotation. If saving fails, the change is kept for the next save."""
        if any(getattr(self.case.annotation, name) != value for name, value in changes.items()):
            self._done.append(self.case.annotation)
            self._undone.clear()
            self._become(changes)

    def undo(self) -> None:
        self._step(self._done, self._undone)

    def redo(self) -> None:
        self._step(self._undone, self._done)

    def _step(self, source: list[Annotation], target: list[Annotation]) -> None:
        if source:
            target.append(self.case.annotation)
            self._become(vars(source.pop()) | {"is_finished": False})

    def _become(self, changes: dict[str, Any]) -> None:
        self.case = self.case.edited(**changes)
        self.case.save()
