"""Slicer's side of the worker process. Python threads starve while Slicer idles, so heavy work runs in a process."""

import atexit
import inspect
import itertools
import json
import logging
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import qt
import slicer
from slicer.i18n import tr as _

from ildcad.errors import in_plain_words
from ildcad.progress import Progress, silent
from ildslicer import ROOT
from ildslicer.worker.shared import Shared, clear_memories
from ildslicer.worker.transfer import read_value, write_value

BOOTSTRAP = "import sys; sys.path[:] = filter(None, [sys.argv[1], *sys.path]); "
BOOTSTRAP += "from ildslicer.worker.server import serve; serve()"
CANCEL_GRACE_MS = 2000
WRITER_TURN_SECONDS = 0.01

Value = TypeVar("Value")


def _ignore(value: object) -> None:
    pass


@dataclass(eq=False)
class Job:
    """``function(*arguments, progress=...)``. It is a top-level function in a file that does not import Slicer."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    on_done: Callable[[Any], object] = _ignore
    on_failed: Callable[[str], object] = _ignore
    on_progress: Progress = silent


class Runner:
    """Runs jobs one at a time, in order. A job that was cancelled calls nothing back."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="SlicerILD-", dir=slicer.app.temporaryPath))
        atexit.register(shutil.rmtree, self._folder, ignore_errors=True)
        self._numbers = itertools.count()
        self._shared: dict[str, tuple[Hashable, Shared[Any]]] = {}
        self._writer = ThreadPoolExecutor(1)
        self._writes: list[Future[None]] = []
        self._waiting: deque[tuple[Job, Path]] = deque()
        self._running: tuple[Job | None, Path] | None = None
        self._unread = self._log = b""
        self._process: Any = None
        self._has_started = False
        self._grace = qt.QTimer()
        self._grace.setSingleShot(True)
        self._grace.connect("timeout()", self._restart)

    @property
    def is_idle(self) -> bool:
        return not (self._running or self._writes)

    def submit(self, job: Job) -> None:
        write_value((job.function, job.arguments), file := self._new_file())
        self._waiting.append((job, file))
        self._advance()

    def cancel(self, job: Job) -> None:
        """The worker stops at its next report of progress and stays warm, or else is replaced."""
        self._waiting = deque(entry for entry in self._waiting if entry[0] is not job)
        if self._running and self._running[0] is job:
            self._running = (None, self._running[1])
            self._send({"cancel": str(self._running[1])})
            self._grace.start(CANCEL_GRACE_MS)

    def is_waiting(self, job: Job) -> bool:
        return any(job is waiting for waiting, _file in self._waiting)

    def share(self, slot: str, version: Hashable, make: Callable[[], Value]) -> Shared[Value]:
        """``make()`` as an argument that is written again only when its ``version`` changes.

        A CT takes long enough to freeze the window, so a thread writes it, and the next job waits for that.
        """
        if slot not in self._shared or self._shared[slot][0] != version:
            self._writes.append(self._writer.submit(write_value, make(), file := self._new_file()))
            self._shared[slot] = (version, Shared(file))
        return self._shared[slot][1]

    def forget(self) -> None:
        """Delete the copies of images, on disk and in the worker."""
        if self._shared and self._process:
            self.submit(Job(clear_memories))
        self._shared.clear()
        self._advance()

    def stop(self) -> None:
        """End the worker and drop all jobs. The next job starts a new one."""
        self._waiting.clear()
        self._shared.clear()
        self._restart()

    def _new_file(self) -> Path:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return self._folder / f"{next(self._numbers)}.pickle"

    def _advance(self) -> None:
        if self._running:
            return
        if wait(self._writes, WRITER_TURN_SECONDS).not_done:  # Waiting also lends the thread the interpreter.
            qt.QTimer.singleShot(0, self._advance)
            return
        if any(map(Future.exception, self._writes)):
            qt.QTimer.singleShot(0, self._fail_waiting)  # Not at once: the caller of submit expects no outcome yet.
            return
        self._writes.clear()
        if not self._waiting:
            for file in set(self._folder.glob("*")) - {shared.file for _version, shared in self._shared.values()}:
                file.unlink()
            return
        job, file = self._running = self._waiting.popleft()
        if self._process is None:
            self._start()
        import_root = Path(inspect.getfile(job.function)).parents[job.function.__module__.count(".")]
        self._send({"file": str(file), "import_root": str(import_root)})

    def _fail_waiting(self) -> None:
        errors = [error for write in self._writes if write.done() and isinstance(error := write.exception(), Exception)]
        if not errors:
            return
        failed, self._waiting = self._waiting, deque()
        self._writes = [write for write in self._writes if not write.done()]
        self._shared.clear()
        self._advance()
        for job, _file in failed:
            job.on_failed(in_plain_words(errors[0]))

    def _start(self) -> None:
        self._unread = self._log = b""
        self._has_started = False
        self._process = qt.QProcess()
        for signal, slot in self._connections():
            self._process.connect(signal, slot)
        self._process.start(shutil.which("PythonSlicer") or "PythonSlicer", ["-c", BOOTSTRAP, str(ROOT)])

    def _connections(self) -> list[tuple[str, Callable[..., None]]]:
        return [
            ("readyReadStandardOutput()", self._on_output),
            ("readyReadStandardError()", self._on_log),
            ("stateChanged(QProcess::ProcessState)", self._on_state),
        ]

    def _restart(self) -> None:
        self._grace.stop()
        if process := self._process:
            for signal, slot in self._connections():
                process.disconnect(signal, slot)
            process.closeWriteChannel()
            if not process.waitForFinished(200):
                process.kill()
                process.waitForFinished(200)
        self._process = self._running = None
        self._advance()

    def _send(self, request: dict[str, str]) -> None:
        self._process.write(json.dumps(request).encode() + b"\n")

    def _on_log(self) -> None:
        self._log = (self._log + self._process.readAllStandardError().data())[-10_000:]

    def _on_state(self) -> None:
        self._has_started |= self._process.state() == qt.QProcess.Running
        if self._process.state() == qt.QProcess.NotRunning:
            qt.QTimer.singleShot(0, self._on_lost)  # A QProcess must not be deleted inside its own signal.

    def _on_lost(self) -> None:
        if self._process is None or self._process.state() != qt.QProcess.NotRunning:
            return
        job = self._running[0] if self._running else None
        logging.error(
            "SlicerILD's worker ended: %s\n%s", self._process.errorString(), self._log.decode(errors="replace")
        )
        never_started = not self._has_started
        self._restart()
        if job and never_started:
            job.on_failed(_("PythonSlicer, which does the analysis, could not be started. Reinstall Slicer."))
        elif job:
            job.on_failed(_("The analysis stopped unexpectedly, most likely for lack of memory. Try again."))

    def _on_output(self) -> None:
        *lines, self._unread = (self._unread + self._process.readAllStandardOutput().data()).split(b"\n")
        # The launcher, or a site's start-up script, may print before the worker takes over the pipe.
        for reply in [json.loads(line) for line in lines if line.startswith(b'{"')]:
            if "outcome" in reply:
                # A callback may open a dialog, during which Qt would not repeat the signal that is being handled.
                qt.QTimer.singleShot(0, lambda reply=reply, ended=self._running: self._finish(reply, ended))
            elif self._running and self._running[0]:
                self._running[0].on_progress(reply["fraction"], reply["step"])

    def _finish(self, reply: dict[str, str], ended: tuple[Job | None, Path] | None) -> None:
        if not (self._running and ended and self._running[1] == ended[1]):
            return
        (job, file), self._running = self._running, None
        self._grace.stop()
        try:
            result = read_value(file) if job and reply["outcome"] == "done" else None
        finally:
            self._advance()
        if reply.get("details"):
            logging.error(reply["details"])
        if job and reply["outcome"] == "done":
            job.on_done(result)
        elif job:
            job.on_failed(reply["message"])


@cache
def runner() -> Runner:
    """The one that all modules share."""
    return Runner()
