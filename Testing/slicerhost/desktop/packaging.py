"""``slicer.packaging``. It asks as the desktop does, and then records the request instead of running pip."""

import tomllib
from pathlib import Path

import slicer
from packaging.requirements import Requirement

missing: set[str] = set()
"""The packages that a test pretends are absent."""
installed: list[tuple[list[str], str]] = []
"""Each request that was granted: the packages, and the text of the constraints."""


def load_pyproject_dependencies(path: str | Path) -> list[Requirement]:
    return list(map(Requirement, tomllib.loads(Path(path).read_text("utf-8"))["project"]["dependencies"]))


def pip_check(req: list[Requirement]) -> bool:
    return not missing & {requirement.name for requirement in req}


def pip_ensure(
    requirements: list[Requirement], constraints: str | Path | None = None, *, requester: str | None = None
) -> None:
    names = [requirement.name for requirement in requirements if requirement.name in missing]
    if not names:
        return
    if not slicer.util.confirmOkCancelDisplay(f"{requester} needs {', '.join(names)}. Install?"):
        raise RuntimeError("declined")
    installed.append((names, Path(constraints).read_text("utf-8") if constraints else ""))
    missing.difference_update(names)
