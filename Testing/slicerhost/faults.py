"""Collects what desktop Slicer would only print: exceptions in slots and observers, and VTK's errors."""

import re
import sys
import traceback
from types import TracebackType

from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow

_exceptions: list[str] = []


def _record(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    _exceptions.append("".join(traceback.format_exception(kind, error, trace)))
    sys.__excepthook__(kind, error, trace)


def watch() -> None:
    """Start collecting afresh."""
    sys.excepthook = _record
    _exceptions.clear()
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    vtkOutputWindow.SetInstance(vtkStringOutputWindow())


def take() -> list[str]:
    """The faults since the last call."""
    messages = re.split(r"(?m)^(?=ERROR: |Warning: |Generic Warning: )", vtkOutputWindow.GetInstance().GetOutput())
    found = [*_exceptions, *(message.strip() for message in messages if message.startswith("ERROR"))]
    watch()
    return found
