"""One reader at work on one study: the order, the sides, the clock and the answers."""

import hashlib
import time
from collections.abc import Callable
from datetime import UTC, datetime

from ildcad.errors import InputError
from ildcad.evaluation.answer_sheet import Response, answer_sheet
from ildcad.evaluation.study import FIRST, SECOND, Item, Study
from ildcad.io.tables import column_name


class Reading:
    """Resumes at the reader's first unfinished item. Each answer is on disk before ``answer`` returns.

    >>> reading = Reading(open_study(folder), "Ann")
    >>> while reading.item:
    ...     reading.start_clock()  # once the item is on the screen
    ...     reading.answer("change", "stable")
    ...     reading.move(1)
    """

    def __init__(self, study: Study, reader: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.study = study
        self._sheet = answer_sheet(study, reader)
        self.reader = self._sheet.reader
        self._clock = clock
        self._since: float | None = None
        self._begin(SECOND if self._sheet.reads[SECOND] else FIRST)

    def _begin(self, read: str) -> None:
        """Digests give the same order on every computer, which no random generator promises across versions."""

        def draw(purpose: str, name: str) -> bytes:
            return hashlib.sha256(
                f"{self.study.seed}|{column_name(self.reader)}|{read}|{purpose}|{name}".encode()
            ).digest()

        self.read, items = read, self.study.items
        self.order = sorted(items, key=lambda item: draw("order", item.group))
        by_lot = sorted((item.case for item in items), key=lambda case: draw("side", case))
        self._swapped = set(by_lot[draw("side", "")[0] % 2 :: 2] if self.study.design.has_random_sides else ())
        self.position = self._first_unfinished()

    def _first_unfinished(self) -> int:
        unfinished = (
            n for n, item in enumerate(self.order) if not self._sheet.is_complete(self.study, self.read, item)
        )
        return next(unfinished, len(self.order))

    @property
    def item(self) -> Item | None:
        """None past the last one."""
        return self.order[self.position] if self.position < len(self.order) else None

    @property
    def is_swapped(self) -> bool:
        """Whether the follow-up goes on the left."""
        return self.item is not None and self.item.case in self._swapped

    @property
    def shows_cad(self) -> bool:
        return self.read == SECOND

    @property
    def answers(self) -> dict[str, str]:
        return dict(self._sheet.reads[self.read].get(self.item.case, Response()).answers) if self.item else {}

    @property
    def unanswered(self) -> list[str]:
        return [each for each in self.study.questions(self.item) if each not in self.answers] if self.item else []

    @property
    def can_begin_second_read(self) -> bool:
        return self.study.has_second_read and self.read == FIRST and self.item is None

    def start_clock(self) -> None:
        self._since = self._clock()

    def stop_clock(self) -> None:
        if self._since is not None:
            self._record({})
            self._since = None

    def answer(self, question: str, choice: str) -> None:
        if not self.item or question not in self.study.questions(self.item) or choice not in self.study.design.choices:
            raise ValueError(f"{choice!r} does not answer {question!r} here.")
        self._record({question: choice})

    def move(self, step: int) -> None:
        """Back to correct an answer, or on as far as the first unfinished item."""
        self.stop_clock()
        self.position = min(max(self.position + step, 0), self._first_unfinished())

    def begin_second_read(self) -> None:
        """From here on the first read cannot be changed, since the reader has seen the CAD."""
        if self.can_begin_second_read:
            self._begin(SECOND)
            self._record({})

    def _record(self, answers: dict[str, str]) -> None:
        assert self.item
        sheet = answer_sheet(self.study, self.reader)  # afresh, in case the reader has the study open twice
        if answers and self.read == FIRST and sheet.reads[SECOND]:
            raise InputError("The second read has begun in another window, so the first cannot be changed.")
        response = sheet.reads[self.read].setdefault(self.item.case, Response(self.is_swapped))
        now = self._clock()
        response.seconds += 0 if self._since is None else now - self._since
        response.answers |= answers
        if answers:
            response.answered_at = datetime.now(UTC).isoformat(timespec="seconds")
        sheet.save(self.study)
        self._sheet, self._since = sheet, None if self._since is None else now
