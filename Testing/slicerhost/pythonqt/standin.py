"""The base of classes that stand in for ctk, qMRML and qSlicer ones."""

from collections.abc import Callable
from typing import Any, ClassVar


class StandIn:
    """Mixed into a PySide class that bears the desktop class's name::

        class ctkSearchBox(StandIn, QLineEdit):
            showSearchIcon = False                    # a property is a plain attribute or a Python property

            def _on_edit(self) -> None:
                self.send("textEdited(QString)", self.text())

    Modules reach only the members that the facts list for that name, whatever else the class has.
    """

    registry: ClassVar[dict[str, type]] = {}
    signalsBlocked: Callable[[], bool]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        StandIn.registry[cls.__name__] = cls

    def receivers_of(self, signature: str) -> list[Callable[..., object]]:
        return self.__dict__.setdefault("_receivers", {}).setdefault(signature, [])

    def send(self, signature: str, *arguments: object) -> None:
        """Emit one of the desktop class's own signals."""
        if not self.signalsBlocked():
            for receiver in list(self.receivers_of(signature)):
                receiver(*arguments)
