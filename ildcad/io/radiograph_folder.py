"""The radiographs in a folder."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ildcad.errors import InputError
from ildcad.io.dicom import DicomFile, dicom_files
from ildcad.io.images import PICTURE_SUFFIXES, is_itk_file
from ildcad.io.radiograph_dicom import frontal_views


def radiographs_in(folder: Path, out: Path) -> list[Path]:
    """Each picture, zip archive and frontal DICOM image in a folder and its subfolders, less results and hidden files.

    A folder that holds one DICOM examination is itself the one input.
    """
    pictures, unreadable = [], []
    studies: dict[tuple[Path, str], list[DicomFile]] = defaultdict(list)
    for file in _files(folder, out.resolve()):
        if is_itk_file(file) or file.suffix.lower() in (*PICTURE_SUFFIXES, ".zip"):
            pictures.append(file)
            continue
        try:
            with dicom_files(file) as images:
                for image in images:
                    studies[file.parent, str(image.header.get("StudyInstanceUID"))].append(replace(image, path=file))
        except (InputError, OSError):
            unreadable.append(file)
    if (folder / "DICOMDIR").exists():  # the pictures on such a disc belong to its viewer
        pictures = []
    dicom = [file for study in studies.values() for file in _best_of(study)]
    if dicom and not (pictures or unreadable) and len({study for _, study in studies}) == 1:
        dicom = _best_of([image for study in studies.values() for image in study])
        if len(dicom) == 1:
            return [folder]
    if not (found := sorted(pictures + dicom + unreadable)):
        raise InputError(f"{folder} holds no image. Give DICOM, NRRD, NIfTI, MetaImage, PNG, JPEG or TIFF.")
    return found


def _files(folder: Path, out: Path) -> list[Path]:
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and Path(parent, name).resolve() != out]
        if not {"result.json", "provenance.json"} & set(names):
            files += [Path(parent, name) for name in names if name[0] != "." and name.upper() != "DICOMDIR"]
    return [file for file in files if not file.is_fifo()]


def _best_of(study: list[DicomFile]) -> list[Path]:
    """The frontal views; or else one file, whose refusal will say why the study has no result."""
    return [file.path for file in frontal_views(study)] or [min(file.path for file in study)]
