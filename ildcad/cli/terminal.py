"""What a command shows while it works."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ildcad.progress import Progress, silent


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    with tqdm(total=1.0, leave=False, bar_format="{percentage:3.0f}% |{bar:30}| {elapsed} {desc}") as bar:

        def show(fraction: float, step: str) -> None:
            bar.n = min(fraction, 1.0)
            bar.set_description_str(step)

        yield show


def show_cautions(cautions: Iterable[str]) -> None:
    for caution in cautions:
        print(f"  Caution: {caution}")
