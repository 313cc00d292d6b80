"""The worker process: runs one job at a time, and stays alive so that imports and compiled code are paid for once.

Requests arrive on standard input and replies leave on standard output, one JSON object a line. Arguments and results
travel as files in a folder that only this user can open.
"""

import json
import os
import queue
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, TextIO

from ildcad.errors import InputError, in_plain_words
from ildcad.threads import let_idle_blas_sleep
from ildslicer.worker.transfer import read_value, write_value


class Cancelled(BaseException):
    """Not an ``Exception``, so that code which carries on past a failed case still stops."""


class Server:
    def __init__(self, requests: TextIO, replies: TextIO) -> None:
        self._requests = requests
        self._replies = replies
        self._lock = threading.Lock()
        self._jobs: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._cancelled_file = ""

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            self._reply(self._work(**self._jobs.get()))

    def _listen(self) -> None:
        for request in map(json.loads, self._requests):
            if "cancel" in request:
                self._cancelled_file = request["cancel"]
            else:
                self._jobs.put(request)
        # Slicer closed the pipe or is gone. It cannot kill this process, whose parent is PythonSlicer's launcher.
        os._exit(0)

    def _reply(self, reply: dict[str, Any]) -> None:
        with self._lock:
            print(json.dumps(reply), file=self._replies, flush=True)

    def _work(self, file: str, import_root: str) -> dict[str, Any]:
        def progress(fraction: float, step: str) -> None:
            if self._cancelled_file == file:
                raise Cancelled
            self._reply({"fraction": float(fraction), "step": step})

        if import_root not in sys.path:
            sys.path.append(import_root)
        try:
            function, arguments = read_value(Path(file))
            write_value(function(*arguments, progress=progress), Path(file))
        except Cancelled:
            return {"outcome": "cancelled"}
        except Exception as error:
            details = "" if isinstance(error, InputError) else traceback.format_exc()
            return {"outcome": "failed", "message": in_plain_words(error), "details": details}
        return {"outcome": "done"}


def serve() -> None:
    # The pipes move to private descriptors: a library that prints must not corrupt a reply, and on Windows a
    # pending read of descriptor 0 blocks the loading of NumPy's libraries.
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    let_idle_blas_sleep()
    Server(requests, replies).run()
