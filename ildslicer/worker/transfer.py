"""Values on their way between Slicer and the worker, with as few copies of their voxels as can be."""

import mmap
import os
import pickle
from pathlib import Path
from typing import Any

ALIGNMENT = 64


def write_value(value: object, path: Path) -> None:
    """A pickle, after which each array's buffer follows as it lies in memory."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    path.unlink(missing_ok=True)  # Truncating it would pull the pages from under arrays that are mapped from it.
    with path.open("wb") as file:
        pickle.dump((body, [buffer.raw().nbytes for buffer in buffers]), file)
        for buffer in buffers:
            file.write(bytes(-file.tell() % ALIGNMENT))
            file.write(buffer.raw())


def read_value(path: Path) -> Any:
    """Arrays are mapped from the file, copy on write. Windows cannot delete a mapped file, so there they are read."""
    with path.open("rb") as file:
        body, sizes = pickle.load(file)
        start = file.tell()
        if os.name == "nt":
            file.seek(0)
            file.readinto(content := memoryview(bytearray(path.stat().st_size)))
        else:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    buffers = []
    for size in sizes:
        start += -start % ALIGNMENT
        buffers.append(content[start : start + size])
        start += size
    return pickle.loads(body, buffers=buffers)
