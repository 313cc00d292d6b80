"""The chest CT scans that shipped models may learn from."""

from collections.abc import Iterator
from pathlib import Path

from ildcad.io.ct import Scan, read_ct


def training_folders(data: Path, work: Path, shippable: bool = False) -> dict[str, Path]:
    """Each patient's DICOM folder. ``work`` is where ``training.gather`` put them.

    ``shippable`` leaves out COVID-CT-MD, whose licence is unconfirmed: no atlas or picture of it may be shipped.
    """
    folders = {folder.name: folder for folder in (work / "ct").iterdir() if folder.is_dir()}
    folders["COVID-CT-MD-P002"] = data / "ct/covid-ct-md/p002-dicom"
    return {name: folders[name] for name in sorted(folders) if not (shippable and name.startswith("COVID-CT-MD"))}


def training_scans(data: Path, work: Path, shippable: bool = False) -> Iterator[tuple[str, Scan]]:
    """Each patient's name and scan, read one at a time."""
    for patient, folder in training_folders(data, work, shippable).items():
        yield patient, read_ct(folder)
