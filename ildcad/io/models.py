"""Model files: a NumPy ``.npz`` archive of plain arrays with a JSON header. Loading one runs no code."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ildcad.errors import InputError
from ildcad.io.images import require_existing
from ildcad.io.output import written_whole

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2**31
SHIPPED = Path(__file__).parents[1] / "models"


@dataclass(frozen=True)
class ModelFile:
    kind: str
    """What the model is for, such as ``radiograph`` or ``progression``."""
    card: str
    """Markdown: the training data, measured figures and limits."""
    settings: dict[str, Any]
    arrays: Mapping[str, np.ndarray]


def write_model(model: ModelFile, path: Path) -> None:
    header = {"format": FORMAT_VERSION, "kind": model.kind, "card": model.card, "settings": model.settings}
    members: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **model.arrays}
    with written_whole(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **members)


def read_model(path: Path, kind: str | None = None) -> ModelFile:
    """Read a model file, refusing one that is not of ``kind``."""
    require_existing(path)
    try:
        with zipfile.ZipFile(path) as packed:
            if sum(member.file_size for member in packed.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("unpacks past the limit")
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").tobytes())
        is_newer = header["format"] > FORMAT_VERSION
        model = ModelFile(header["kind"], header["card"], header["settings"], arrays)
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, TypeError, OSError, EOFError, MemoryError) as error:
        raise InputError(f"{path.name} is damaged or is not a model file. Make one with `ildcad train`.") from error
    if is_newer:
        raise InputError(f"{path.name} was made by a newer ildcad. Upgrade to use it.")
    if kind and model.kind != kind:
        raise InputError(f"{path.name} is a {model.kind} model. Choose a {kind} model.")
    return model


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Name one part's arrays for storage beside those of other parts."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays that ``prefixed`` stored."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
