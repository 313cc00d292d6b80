"""Every command as a whole process, with its peak memory.

    python -m Testing.benchmarks.commands [WORD...]

Words choose the rows that hold them. A first run compiles all that it needs, as after an installation.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ildcad.threads import thread_count
from Testing.benchmarks.inputs import SIZES, SMALL, Inputs, input_folder
from Testing.benchmarks.timing import ILDCAD, Run, print_table, time_command

JOBS = ("--jobs", thread_count())
REPEATED_UNDER_SECONDS = 2

COMMANDS: dict[str, Callable[[Inputs], Sequence[object]] | None] = {
    "lungs RADIOGRAPH": lambda given: [given.chest],
    "features": lambda given: [given.chest],
    "detect": lambda given: [given.chest],
    "detect --preset paper": lambda given: [given.chest],
    "detect --pdf --dicom": lambda given: [given.chest],
    "lungs CT": lambda given: given.scans[:1],
    "project": lambda given: given.scans[:1],
    "register": lambda given: given.scans,
    "compare": lambda given: given.scans,
    "compare --preset paper": lambda given: given.scans,
    "compare --dicom": lambda given: given.scans,
    "transfer": lambda given: [given.scans[0], given.film, "--lesions", given.lesions],
    "transfer --dicom CASE": lambda given: [given.case],
    "train atlas": lambda given: [given.atlases],
    "detect MANIFEST": lambda given: [given.radiographs, *JOBS],
    "train radiograph": lambda given: [given.radiographs, *JOBS],
    "evaluate radiograph": lambda given: [given.radiographs, *JOBS],
    "study radiograph": lambda given: [given.radiographs, *JOBS],
    "compare MANIFEST": lambda given: [given.sections, *JOBS],
    "train progression": lambda given: [given.sections, *JOBS],
    "evaluate progression": lambda given: [given.sections, *JOBS],
    "study reference": lambda given: [given.sections, *JOBS],
    "study blinded": lambda given: [given.sections, *JOBS],
    "study status": lambda given: [study_of(given)],
    "cases": lambda given: [given.cases],
    "agreement": lambda given: [given.ratings],
    "card radiograph": None,
    "demo": None,
}
"""The words of each command, and its further arguments, unless it takes no input. Capitals only tell rows apart."""


def study_of(given: Inputs) -> Path:
    if not (study := given.sections.with_name("study")).exists():
        time_command([*ILDCAD, "study", "blinded", given.sections, *JOBS, "--out", study], 1)
    return study


def run(name: str, given: Inputs, scratch: Path, **environment: str) -> Run:
    """Into an empty folder, and so with no cached features."""
    words, arguments = [word for word in name.split() if not word.isupper()], COMMANDS[name]
    out = [] if name.startswith(("card", "study status")) else ["--out", scratch / "run/out.nrrd"]
    shutil.rmtree(scratch / "run", ignore_errors=True)
    return time_command([*ILDCAD, *words, *(arguments(given) if arguments else ()), *out], 1, **environment)


def rows(names: Sequence[str], root: Path, scratch: Path) -> Iterator[list[object]]:
    for number, name in enumerate(names):
        compiled = {"NUMBA_CACHE_DIR": str(scratch / f"compiled{number}")}
        cells = [run(name, Inputs(root, SMALL), scratch, **compiled)]
        for size in SIZES if COMMANDS[name] else [SMALL]:
            runs = [run(name, Inputs(root, size), scratch, **compiled)]
            if runs[0].seconds < REPEATED_UNDER_SECONDS:
                runs += [run(name, Inputs(root, size), scratch, **compiled) for _ in range(2)]
            cells.append(sorted(runs, key=lambda each: each.seconds)[len(runs) // 2])
        yield [f"`{name}`", *cells, "", ""][: 2 + len(SIZES)]


def main() -> None:
    names = [name for name in COMMANDS if any(word in name for word in sys.argv[1:] or [""])]
    with input_folder() as root, tempfile.TemporaryDirectory() as scratch:
        header = ["Command", "First run, small", *(size.name.capitalize() for size in SIZES)]
        print_table(header, rows(names, root, Path(scratch)))


if __name__ == "__main__":
    main()
