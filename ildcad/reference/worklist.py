"""A folder of cases: how far each has come, and the finished ones as a training manifest."""

from dataclasses import dataclass
from pathlib import Path

from ildcad.errors import InputError
from ildcad.io.cases import is_case_folder
from ildcad.io.output import refuse_existing
from ildcad.io.tables import write_table
from ildcad.reference.case import LUNGS_FILE, REFERENCE_FILE, Case, read_case

MANIFEST_COLUMNS = ("case", "image", "patient", "label", "lesion_mask", "lung_mask", "spacing_x_mm", "spacing_y_mm")


@dataclass(frozen=True)
class Entry:
    folder: Path
    status: str
    """``new``, ``in progress``, ``finished``, ``normal``, ``image moved`` or ``damaged``."""
    detail: str
    case: Case | None

    @property
    def is_ready(self) -> bool:
        return self.status in ("finished", "normal")


def list_cases(folder: Path) -> list[Entry]:
    """The cases directly inside a folder, by name. No image is read."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the one that holds the case folders.")
    found = [folder] if is_case_folder(folder) else sorted(folder.iterdir(), key=lambda path: path.name.casefold())
    return [_entry(path) for path in found if is_case_folder(path) and not path.name.startswith(".partial-")]


def _entry(folder: Path) -> Entry:
    try:
        case = read_case(folder)
    except (InputError, OSError) as error:
        return Entry(folder, "damaged", str(error), None)
    annotation = case.annotation
    is_finished = annotation.is_finished and all((folder / name).is_file() for name in (REFERENCE_FILE, LUNGS_FILE))
    # Training needs only the radiograph.
    for link in (case.sources.radiograph, *([] if is_finished else [case.sources.ct])):
        if not link.path.exists():
            return Entry(folder, "image moved", f"{link.path} is no longer there.", case)
    if is_finished:
        return Entry(folder, "normal" if annotation.is_normal else "finished", "", case)
    work = (annotation.outlines, annotation.slices_done_mm, annotation.lesion_mask, annotation.whole_lungs)
    is_begun = any(work) or annotation.corrections or annotation.is_normal
    is_begun = is_begun or not all(landmark.is_proposed for landmark in annotation.landmarks)
    return Entry(folder, "in progress" if is_begun else "new", "", case)


def write_manifest(entries: list[Entry], path: Path, overwrite: bool = False) -> int:
    """List the finished cases for ``ildcad train radiograph``, and return how many they are."""
    refuse_existing(path, overwrite)
    cases = [entry.case for entry in entries if entry.case and entry.is_ready]
    if not cases:
        raise InputError("No case is finished yet. Finish one in ILD Annotate, or make one with `ildcad transfer`.")
    write_table(MANIFEST_COLUMNS, (_row(case, path.parent.resolve()) for case in cases), path)
    return len(cases)


def _row(case: Case, base: Path) -> list[object]:
    def located(path: Path) -> str:
        path = path.resolve()
        return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()

    sources, is_normal = case.sources, case.annotation.is_normal
    return [
        case.folder.resolve().name,
        located(sources.radiograph.path),
        sources.patient,
        "normal" if is_normal else "abnormal",
        "" if is_normal else located(case.folder / REFERENCE_FILE),
        located(case.folder / LUNGS_FILE),
        *sources.pixel_mm[:: -1 if sources.pose.transpose else 1],
    ]
