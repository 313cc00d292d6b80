"""Runs Slicer's scripted modules on ``slicer-core`` and PySide6, for tests and for trying them without desktop Slicer.

The scene, slice views and mouse interaction are Slicer's own C++. ``qt``, ``ctk`` and the application are stand-ins
that refuse every name, signal and call form that desktop Slicer 5.12 lacks. ``application.start`` brings them up.
"""

from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def module_folders(root: Path = CHECKOUT) -> list[Path]:
    """The folders that a user adds under Additional module paths."""
    return sorted(folder for folder in root.glob("ILD*") if (folder / f"{folder.name}.py").is_file())
