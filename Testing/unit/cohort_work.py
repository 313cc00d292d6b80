"""Cheap work for the cohort runner. It is a module of its own, since worker processes import it."""

import json
import os
import sys
import time
from functools import partial
from pathlib import Path

from ildcad.cohort.folders import Case, run_into_folders
from ildcad.cohort.runner import Workers
from ildcad.cohort.summary import Summary
from ildcad.errors import InputError

SUMMARY = Summary(["image"], ["text"], lambda result: [result["text"]])


def copy_text(source, out, progress):
    """The text decides what goes wrong, between the first file and the last."""
    text, marker = source.read_text(), source.with_suffix(".pid")
    is_first_try = not marker.exists()
    out.mkdir(parents=True)
    (out / "copy.txt").write_text(text)
    marker.write_text(str(os.getpid()))
    if text == "bad":
        raise InputError("This is no chest.")
    if text == "bug":
        raise KeyError("oops")
    if text == "crash always" or (text == "crash once" and is_first_try):
        os._exit(9)
    if text == "hang once" and is_first_try:
        time.sleep(600)
    (out / "result.json").write_text(json.dumps({"text": text, "cautions": []}))


def run(sources, out, method=None, **options):
    cases = [Case(source.stem, (source,), partial(copy_text, source)) for source in sources]
    return run_into_folders(cases, method or {}, SUMMARY, out, **options)


if __name__ == "__main__":
    from Testing.unit import cohort_work

    cohort_work.run([Path(name) for name in sys.argv[2:]], Path(sys.argv[1]), workers=Workers(2))
