"""Installing, with consent, the packages that Slicer does not bundle."""

import subprocess
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

import slicer
import slicer.packaging
from slicer.i18n import tr as _

from ildcad.errors import InputError
from ildslicer import ROOT

# Slicer builds some of these itself and has the others loaded, so pip must leave them as they are.
BUNDLED = ("highdicom", "numpy", "packaging", "pillow", "pydicom", "pyjpegls", "scipy", "simpleitk", "vtk")

_satisfied: list[Any] = []


def _requirements() -> list[Any]:
    listed = slicer.packaging.load_pyproject_dependencies(ROOT / "pyproject.toml")
    return [requirement for requirement in listed if requirement.name.lower() not in BUNDLED]


def are_installed() -> bool:
    if not _satisfied and slicer.packaging.pip_check(requirements := _requirements()):
        _satisfied.extend(requirements)
    return bool(_satisfied)


def ensure_installed() -> None:
    """Ask, and install what is missing. Raises InputError if the user declines or pip fails."""
    if are_installed():
        return
    declined = _("SlicerILD needs a few Python packages. Try again, and agree to install them.")
    present = [name for name in BUNDLED if any(metadata.distributions(name=name))]
    pins = [f"{name}=={metadata.version(name)}\n" for name in present]
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder) / "constraints.txt"
        constraints.write_text("".join(pins), "utf-8")
        try:
            slicer.packaging.pip_ensure(_requirements(), constraints=constraints, requester="SlicerILD")
        except subprocess.CalledProcessError as error:
            raise InputError(
                _("The Python packages could not be installed. Check the internet connection, and try again.")
            ) from error
        except RuntimeError as error:
            raise InputError(declined) from error
    if not are_installed():  # Slicer installs nothing in its testing mode, and raises nothing either.
        raise InputError(declined)
