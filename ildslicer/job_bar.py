"""A module's jobs, with their progress bar, Cancel button and messages."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
from slicer.i18n import tr as _

from ildcad.errors import InputError
from ildslicer import dependencies
from ildslicer.runner import Job, runner

PROBLEM_STYLE = "color: #7a1212; background: #fde7e7; padding: 6px; border-radius: 3px"


class JobBar:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._needs: dict[Job, list[Any]] = {}
        self.widget = qt.QWidget()
        self.bar = qt.QProgressBar()
        self.cancel_button = qt.QPushButton(_("Cancel"))
        self.cancel_button.toolTip = _("Stop the work. Earlier results are kept.")
        self.cancel_button.connect("clicked()", self._on_cancel)
        self.message = qt.QLabel()
        self.message.textFormat = qt.Qt.PlainText
        self.message.wordWrap = True
        self.message.textInteractionFlags = qt.Qt.TextSelectableByMouse
        layout = qt.QGridLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, 0, 0)
        layout.addWidget(self.cancel_button, 0, 1)
        layout.addWidget(self.message, 1, 0, 1, 2)
        layout.setColumnStretch(0, 1)
        self.say("")

    @property
    def is_busy(self) -> bool:
        return bool(self._needs)

    def run(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        on_done: Callable[[Any], object],
        needs: Iterable[Any] = (),
    ) -> None:
        """Call ``function(*arguments, progress=...)`` in the worker, and then ``on_done`` here with its result.

        The job is dropped if a node that it ``needs`` is deleted or the scene closes. It replaces a call of the same
        function that has not started, so the last move of a slider wins.
        """
        try:
            dependencies.ensure_installed()
        except InputError as error:
            self.complain(str(error))
            return
        for stale in [job for job in self._needs if job.function is function and runner().is_waiting(job)]:
            self._drop(stale)

        def done(result: Any) -> None:
            self._forget(job)
            on_done(result)

        def failed(message: str) -> None:
            self._forget(job)
            self.complain(message)

        job = Job(function, arguments, done, failed, self._show_progress)
        runner().submit(job)
        self._needs[job] = [node for node in needs if node]
        self._show_progress(0, _("Starting"))
        self.say("")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Show an InputError from the block as a job's would be shown."""
        try:
            yield
        except InputError as error:
            self.complain(str(error))

    def cancel(self) -> None:
        for job in list(self._needs):
            self._drop(job)

    def drop_orphans(self) -> None:
        """Cancel the jobs that have lost a node."""
        for job, nodes in list(self._needs.items()):
            if not all(node.GetScene() and node.GetScene().IsNodePresent(node) for node in nodes):
                self._drop(job)
                self.complain(_("Stopped, because an input was deleted."))

    def say(self, text: str, style: str = "") -> None:
        self.message.text = text
        self.message.styleSheet = style
        self.message.visible = bool(text)
        self._update()

    def complain(self, text: str) -> None:
        self.say(text, PROBLEM_STYLE)

    def _on_cancel(self) -> None:
        self.cancel()
        self.say(_("Cancelled."))

    def _drop(self, job: Job) -> None:
        runner().cancel(job)
        self._forget(job)

    def _forget(self, job: Job) -> None:
        del self._needs[job]
        self._update()

    def _update(self) -> None:
        self.bar.visible = self.cancel_button.visible = self.is_busy
        self._on_change()

    def _show_progress(self, fraction: float, step: str) -> None:
        self.bar.value = round(100 * min(fraction, 1.0))
        self.bar.format = step
