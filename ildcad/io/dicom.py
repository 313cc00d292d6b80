"""Finding DICOM images and decoding their pixels, for radiographs and CT alike.

Readers load pydicom on first use, often on two threads at once. That is safe only through its top-level package: a
thread that enters by a submodule can be handed a half-initialised one.
"""

import os
import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import Dataset, FileMetaDataset, uid

from ildcad.errors import InputError
from ildcad.io.images import damaged, refuse_oversize, require_existing

MAX_FILES = 20_000
MAX_UNZIPPED_BYTES = 8 * 2**30
MAX_PIXELS_PER_FILE = 2**30

PIXEL_MODULE = ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation")
PYDICOM_DECODES = (*uid.UncompressedTransferSyntaxes, uid.RLELossless)

# Anonymisers leave malformed UIDs and dates behind. They do no harm here, and the warnings would quote them.
warnings.filterwarnings("ignore", module=r"pydicom\.")


@dataclass(frozen=True)
class DicomFile:
    path: Path
    header: Dataset
    """Everything before the pixel data."""
    header_bytes: int

    @property
    def frames(self) -> int:
        return int(self.header.get("NumberOfFrames") or 1)


@contextmanager
def dicom_files(path: Path) -> Iterator[list[DicomFile]]:
    """The DICOM images in a file, a folder with its subfolders, a DICOMDIR's folder or a zip archive.

    Files are known by their content. Reports, RT structures and files that are not DICOM are passed over, so the list
    may be empty. The paths hold only inside the block: an archive is unpacked to a folder that is then deleted.
    """
    require_existing(path)
    if path.is_file() and not is_dicom(path) and zipfile.is_zipfile(path):
        with tempfile.TemporaryDirectory(prefix="ildcad-") as scratch:
            yield _images(_unzip(path, Path(scratch)))
    elif path.is_dir():
        yield _images(_walk(path))
    elif path.suffix.lower() == ".zip" and not is_dicom(path):
        raise damaged(path)
    else:
        yield _images(_walk(path.parent) if path.name.upper() == "DICOMDIR" else [path])


def _too_many(path: Path) -> InputError:
    return InputError(f"{path.name} holds more than {MAX_FILES:,} files. Give the folder of one study.")


def _walk(folder: Path) -> list[Path]:
    found = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    paths = list(islice(found, MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise _too_many(folder)
    return sorted(path for path in paths if path.is_file())


def _unzip(path: Path, scratch: Path) -> list[Path]:
    """Each member gets a numbered name, so no name in the archive decides where it lands."""
    paths = []
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if len(members) > MAX_FILES:
                raise _too_many(path)
            if sum(member.file_size for member in members) > MAX_UNZIPPED_BYTES:
                raise InputError(f"{path.name} unpacks to over {MAX_UNZIPPED_BYTES >> 30} GB. Zip one study alone.")
            for number, member in enumerate(members):
                name = "".join(letter if letter.isalnum() or letter in ".-" else "_" for letter in member.filename)
                paths.append(scratch / f"{number}-{name[-60:]}")
                with archive.open(member) as source, paths[-1].open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (RuntimeError, NotImplementedError) as error:
        raise InputError(f"{path.name} is encrypted or packed in an unusual way. Unpack it first.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise damaged(path) from error
    return paths


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(132)
    # Old archives omit the preamble, and start with an element of group 2 or 8.
    return start[128:] == b"DICM" or (start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0")


def _images(paths: list[Path]) -> list[DicomFile]:
    files = []
    for path in filter(is_dicom, paths):
        try:
            with path.open("rb") as stream:
                header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
                file = DicomFile(path, header, stream.tell())
            is_image = bool(header.get("Rows") and header.get("Columns") and file.frames)
            is_cut_short = not is_image and "Image Storage" in _storage_class(header)
        except Exception as error:  # pydicom raises a dozen kinds on a broken file
            raise damaged(path) from error
        if is_cut_short:
            raise damaged(path)
        if is_image:
            files.append(file)
    return files


def _storage_class(header: Dataset) -> str:
    return uid.UID(header.file_meta.get("MediaStorageSOPClassUID") or "").name


def stored_pixels(file: DicomFile) -> np.ndarray:
    """The values as stored: no rescale, lookup table or MONOCHROME1 inversion. Colour comes as RGB.

    The axes are (frames, rows, columns, samples), without the first or last where there is only one.
    """
    header = file.header
    refuse_oversize(file.path, (header.Columns, header.Rows, file.frames), MAX_PIXELS_PER_FILE)
    try:
        syntax = header.file_meta.TransferSyntaxUID = header.file_meta.get("TransferSyntaxUID") or _bare_syntax(header)
        if syntax not in PYDICOM_DECODES:
            return _decode_with_itk(file)
        if syntax == uid.DeflatedExplicitVRLittleEndian:
            return pydicom.dcmread(file.path, force=True).pixel_array
        return _decode_with_pydicom(file, syntax)
    except Exception as error:  # as above, and ITK adds its own
        raise damaged(file.path) from error


def _bare_syntax(header: Dataset) -> uid.UID:
    return uid.ImplicitVRLittleEndian if header.original_encoding[0] else uid.ExplicitVRLittleEndian


def _decode_with_pydicom(file: DicomFile, syntax: uid.UID) -> np.ndarray:
    """``pixel_array`` would parse the header a second time, which takes longer than reading a slice."""
    with file.path.open("rb") as stream:
        stream.seek(file.header_bytes)
        element = next(
            pydicom.filereader.data_element_generator(stream, syntax.is_implicit_VR, syntax.is_little_endian)
        )
    options = pydicom.pixels.as_pixel_options(
        file.header, pixel_keyword=pydicom.datadict.keyword_for_tag(element.tag), pixel_vr=element.VR
    )
    options["allow_excess_frames"] = False
    return pydicom.pixels.get_decoder(syntax).as_array(element.value or b"", **options)[0]


def _decode_with_itk(file: DicomFile) -> np.ndarray:
    """ITK decodes every JPEG family, but also rescales and inverts. So it gets the pixels under a neutral header."""
    neutral = Dataset()
    neutral.file_meta = FileMetaDataset()
    neutral.file_meta.TransferSyntaxUID = file.header.file_meta.TransferSyntaxUID
    neutral.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    neutral.SOPInstanceUID = "1.2"
    neutral.NumberOfFrames = file.frames
    for keyword in (*PIXEL_MODULE, "PlanarConfiguration"):
        if keyword in file.header:
            neutral[keyword] = file.header[keyword]
    is_colour = neutral.SamplesPerPixel == 3
    neutral.PhotometricInterpretation = file.header.PhotometricInterpretation if is_colour else "MONOCHROME2"
    neutral["PixelData"] = pydicom.dcmread(file.path, specific_tags=["PixelData"], force=True)["PixelData"]
    with tempfile.TemporaryDirectory(prefix="ildcad-") as scratch:
        neutral.save_as(Path(scratch, "pixels.dcm"), enforce_file_format=True)
        pixels = sitk.GetArrayFromImage(sitk.ReadImage(Path(scratch, "pixels.dcm"), imageIO="GDCMImageIO"))
    return pixels[0] if file.frames == 1 else pixels
