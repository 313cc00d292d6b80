"""The folder of each case."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|summary\.csv", re.IGNORECASE)


def file_name(text: str) -> str:
    """A name that every system takes for a file or folder, and that stays inside its parent."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$', "_", text)
    name = name.encode(errors="replace")[:200].decode(errors="ignore")
    return f"_{name}" if not name or RESERVED.fullmatch(name) else name


def folder_names(wanted: Sequence[str], earlier: Sequence[Sequence[str]], existing: Sequence[str]) -> list[str]:
    """The wanted names, numbered where they repeat. Letter case does not tell folders apart on every system.

    ``earlier`` lists for each case the ``existing`` folders that hold results of its images. A case keeps its number,
    whatever has been added to the cohort since.
    """
    stems = [file_name(name) for name in wanted]
    counts = Counter(name.casefold() for name in stems)
    reserved = set(counts) | {name.casefold() for name in existing}
    names, taken = [], set()
    for stem, folders in zip(stems, earlier, strict=True):
        own = (name for name in folders if name == stem or re.fullmatch(rf"{re.escape(stem)}-\d+", name))
        numbered = (name for n in itertools.count(1) if (name := f"{stem}-{n}").casefold() not in reserved)
        free = (name for name in own if name not in taken and (name == stem or name.casefold() not in counts))
        name = next(free, None) or (stem if counts[stem.casefold()] == 1 else next(numbered))
        taken.add(name)
        reserved.add(name.casefold())
        names.append(name)
    return names
