"""A result folder for each case. A second run keeps what is finished and redoes what is stale."""

import json
import shutil
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import ildcad
from ildcad.cohort.inputs import stamp
from ildcad.cohort.naming import folder_names
from ildcad.cohort.provenance import RESULT, Provenance, is_complete, publish, refuse_edited, withdraw
from ildcad.cohort.runner import HERE, Failure, Workers, attempt, run_cases
from ildcad.cohort.summary import Summary
from ildcad.errors import InputError
from ildcad.io.images import require_existing
from ildcad.progress import Progress, silent

NEW, KEPT, REDONE, FAILED, EARLIER = "new", "kept", "redone", "failed", "from an earlier run"


@dataclass(frozen=True)
class Case:
    name: str
    sources: tuple[Path, ...]
    """The images, as absolute paths. Results of other images are never replaced."""
    write: Callable[..., object]
    """``write(out=folder, progress=...)`` makes the results, with ``result.json``. It must survive pickling."""
    other_inputs: tuple[Path | None, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    origin: str = ""
    """Goes before the cause of a failure, such as a manifest's line."""


@dataclass(frozen=True)
class Outcome:
    case: str
    sources: tuple[Path, ...]
    status: str
    result: dict[str, Any] | None = None
    """The content of ``result.json``, unless the case failed."""
    reason: str = ""
    """Why it failed or was redone."""


@dataclass(frozen=True)
class _Task:
    case: Case
    folder: Path
    provenance: Provenance
    overwrite: bool
    reason: str


def run_into_folders(
    cases: Sequence[Case],
    method: dict[str, Any],
    summary: Summary,
    out: Path,
    workers: Workers = HERE,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Outcome]:
    """Bring ``out`` up to date with the cases, and write its summary. ``method`` is what all their results depend on.

    The summary also lists what earlier runs left there, as far as that is of the same method and still up to date.
    """
    out, method = out.resolve(), json.loads(json.dumps(method | {"version": ildcad.__version__}))
    summary.refuse_foreign(out, overwrite)
    existing = sorted(out.iterdir()) if out.exists() else []
    known = {path.name: found for path in existing if path.name[0] != "." and (found := Provenance.read(path))}
    names = _names(cases, known, existing, out)
    _remove_scratch(existing, set(names))

    outcomes, tasks = {}, []
    for case, name in zip(cases, names, strict=True):
        plan = attempt(lambda asked, _: _plan(*asked), (case, out / name, method, overwrite), ildcad.__version__)
        if isinstance(plan, _Task):
            tasks.append(plan)
        else:
            outcomes[name] = _outcome(name, case, plan, KEPT)
    if any(task.reason for task in tasks):
        summary.remove(out)
    for number, result in run_cases(_do, tasks, len(tasks), workers, progress):
        task = tasks[number]
        name = task.folder.name
        outcomes[name] = _outcome(name, task.case, result, REDONE if task.reason else NEW, task.reason)

    if tasks and out.exists():  # a worker that died has left its scratch
        _remove_scratch(list(out.iterdir()), set(names))

    ours = [outcomes[name] for name in names]
    others = [_earlier(out / name, found, method) for name, found in known.items() if name not in outcomes]
    if len(ours) > 1 or ours[0].result or any(task.reason for task in tasks):
        summary.write(out, [summary.row(outcome) for outcome in (*ours, *filter(None, others))])
    return ours


def _names(cases: Sequence[Case], known: dict[str, Provenance], existing: Sequence[Path], out: Path) -> list[str]:
    holders = defaultdict(list)
    for name, found in known.items():
        for sources in {tuple(found.sources), tuple(found.relative_sources)}:
            holders[sources].append(name)
    asked = [Provenance.of(case.sources, out / "case", "", {}) for case in cases]
    earlier = [holders[tuple(each.sources)] + holders[tuple(each.relative_sources)] for each in asked]
    return folder_names([case.name for case in cases], earlier, [path.name for path in existing])


def _remove_scratch(existing: Sequence[Path], names: set[str]) -> None:
    """What a killed run left of these cases. Another run may be at work on others."""
    for path in existing:
        if path.name.startswith(".partial-") and path.name.split("-", 2)[-1] in names:
            shutil.rmtree(path, ignore_errors=True)


def _plan(case: Case, folder: Path, method: dict[str, Any], overwrite: bool) -> _Task | dict[str, Any]:
    """The work that a case needs, or else its result."""
    for path in filter(None, (*case.sources, *case.other_inputs)):
        require_existing(path)
    others = [path and stamp([path]) for path in case.other_inputs]
    recipe = {"method": method, "settings": case.settings, "other_inputs": others}
    wanted, earlier = Provenance.of(case.sources, folder, stamp(case.sources), recipe), Provenance.read(folder)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        reason = ""
    elif overwrite:
        reason = "--overwrite was given"
    elif earlier is None:
        raise InputError(f"{folder} already exists. Choose another --out, or add --overwrite to replace it.")
    elif not earlier.has_sources_of(wanted):
        raise InputError(f"{folder} holds the results of another input. Choose another --out, or add --overwrite.")
    elif reason := _staleness(folder, earlier, wanted):
        refuse_edited(folder, earlier, list(earlier.files))
    else:
        return _result(folder)
    return _Task(case, folder, wanted, overwrite, reason)


def _staleness(folder: Path, earlier: Provenance, wanted: Provenance) -> str:
    if (earlier.stamp, earlier.recipe["other_inputs"]) != (wanted.stamp, wanted.recipe["other_inputs"]):
        return "an input has changed"
    if earlier.recipe != wanted.recipe:
        return "the model or a setting has changed"
    return "" if is_complete(folder, earlier) else "its results were incomplete"


def _do(task: _Task, progress: Progress) -> dict[str, Any]:
    scratch = task.folder.with_name(f".partial-{uuid.uuid4().hex[:8]}-{task.folder.name}")
    try:
        _write(task, scratch, progress)
        publish(scratch, task.folder, task.provenance, task.overwrite)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return _result(task.folder)


def _write(task: _Task, scratch: Path, progress: Progress) -> None:
    try:
        task.case.write(out=scratch, progress=progress)
    except InputError as error:
        earlier = Provenance.read(task.folder)
        if not (earlier and (task.folder / RESULT).exists()):
            raise
        if task.overwrite or earlier.stamp == task.provenance.stamp:  # a slip in an option must cost no result
            raise InputError(f"{error} Its folder still holds the results of an earlier run.") from error
        withdraw(task.folder, earlier)
        raise InputError(f"{error} The image has changed, so its earlier results were removed.") from error


def _result(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / RESULT).read_bytes())
    except ValueError as error:
        raise InputError(f"{folder / RESULT} is damaged. Delete it, and run again.") from error


def _outcome(name: str, case: Case, result: dict[str, Any] | Failure, status: str, reason: str = "") -> Outcome:
    outcome = Outcome(name, case.sources, status, reason=reason)
    if isinstance(result, Failure):
        return replace(outcome, status=FAILED, reason=case.origin + result.cause)
    return replace(outcome, result=result)


def _earlier(folder: Path, found: Provenance, method: dict[str, Any]) -> Outcome | None:
    sources = tuple(map(Path, found.sources))
    try:
        if found.recipe["method"] == method and found.stamp == stamp(sources):
            return Outcome(folder.name, sources, EARLIER, _result(folder))
    except (OSError, InputError):
        pass
    return None
