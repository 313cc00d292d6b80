"""A follow-up CT in the forms in which users bring it."""

import copy
import shutil
import struct
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from ildcad.io.ct import scan_from_image
from ildcad.io.grid import Grid
from ildcad.simulation.pairs import phantom_pair
from ildcad.workflows.compare import compare_scans
from Testing.inputs.variant import Variant, truncated
from Testing.unit.ct_files import array, ct_slices, enhanced, recompress, save

SPACING_MM = (2.5, 2.25, 4.0)
SCALE = 0.8
TILT = np.tan(np.radians(-12))


def small_chest(verdict):
    """Lungs of 3 litres, which take half the time of the phantom's own 6."""
    made = phantom_pair(verdict, tuple(mm / SCALE for mm in SPACING_MM))
    for image in vars(made).values():
        image.SetOrigin([mm * SCALE for mm in image.GetOrigin()])
        image.SetSpacing(SPACING_MM)
    return made


@cache
def pair():
    return small_chest("progression")


@cache
def clean_result():
    return compare_scans(scan_from_image(pair().baseline), scan_from_image(pair().followup)).summary()


def write_baseline(folder):
    return save(folder, ct_slices(pair().baseline, PatientID="A17", StudyDate="20200131"))


def assert_as_clean(result, variant):
    """The lungs differ in volume, so swapped sides show. Of a part, both scans must be measured over that part."""

    def measured(summary, scan, key):
        return np.array([row[scan][key] for row in summary["measures"] if row["region"].endswith(" lung")])

    clean, cautions = clean_result(), " ".join(result["cautions"])
    assert result["verdict"] == clean["verdict"] == "progression"
    if variant.flagged:
        ratio, expected = (
            measured(each, "followup", "volume_ml").sum() / measured(each, "baseline", "volume_ml").sum()
            for each in (result, clean)
        )
        assert variant.flagged in cautions and ratio == pytest.approx(expected, abs=0.05)
        return
    assert result["change_points"] == pytest.approx(clean["change_points"], abs=0.1 if variant.is_exact else 3)
    for key, tolerance in (("volume_ml", 0.03), ("mean_hu", 0.03)):
        assert measured(result, "followup", key) == pytest.approx(measured(clean, "followup", key), rel=tolerance)
    assert result["cautions"] == clean["cautions"]


def dicom(change=lambda ct: ct, pick=lambda slices: slices, **tags):
    return lambda folder, ct: save(folder / "Thorax ü 胸", pick(ct_slices(change(ct), **tags)))


def itk(name, change=lambda ct: ct):
    def write(folder, ct):
        sitk.WriteImage(change(ct), folder / name)
        return folder / name

    return write


def oriented(code):
    return lambda ct: sitk.DICOMOrient(ct, code)


def with_values(change):
    return lambda ct: Grid.of(ct).image(change(array(ct)))


def signed_and_compressed(syntax):
    def compress(slices):
        for dataset in slices:
            dataset.set_pixel_data(dataset.pixel_array - np.int16(1024), "MONOCHROME2", 16)
            dataset.RescaleIntercept = 0
            dataset.compress(syntax)
        return slices

    return dicom(pick=compress)


def recompressed(codec):
    def write(folder, ct):
        for file in list((series := dicom()(folder, ct)).iterdir()):
            recompress(file, codec)
        return series

    return write


def with_decimal_commas(folder, ct):
    for file in (series := dicom()(folder, ct)).iterdir():
        assert b"2.25\\2.5" in file.read_bytes()
        file.write_bytes(file.read_bytes().replace(b"2.25\\2.5", b"2,25\\2,5"))
    return series


def other_object(path, storage):
    dataset = Dataset()
    dataset.file_meta, dataset.SOPClassUID, dataset.SOPInstanceUID = FileMetaDataset(), storage, "1"
    dataset.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path


def disc(folder, ct):
    dicom()(folder, ct)
    (folder / "README.txt").write_text("viewer")
    return other_object(folder / "DICOMDIR", uid.MediaStorageDirectoryStorage)


def zipped(folder, ct):
    shutil.make_archive(folder / "ct", "zip", dicom()(folder, ct))
    return folder / "ct.zip"


def whole_study(folder, ct):
    """An inspiratory series among everything else that an export holds."""
    save(folder, ct_slices(ct, SeriesDescription="Thorax"), "a")
    save(folder, ct_slices(ct + 20, SeriesNumber=3, SeriesDescription="HRCT EXP"), "b")
    save(folder, ct_slices(ct, SeriesNumber=1, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])[:2], "c")
    save(folder, ct_slices(ct, SeriesNumber=501, ImagePositionPatient=None)[:1], "dose")
    save(folder, ct_slices(ct, SeriesNumber=9, Modality="RTDOSE")[:3], "rt")
    save(folder, ct_slices(sitk.DICOMOrient(ct, "LIP"), SeriesNumber=4), "coronal")
    save(folder, ct_slices(sitk.Maximum(ct, 0), SeriesNumber=5), "head")
    other_object(folder / "structures", uid.RTStructureSetStorage)
    return folder


def two_kernels(folder, ct):
    return save(whole_study(folder, ct), ct_slices(ct + 5, SeriesNumber=7, ConvolutionKernel="B70f"), "sharp")


def outside_field_of_view(hu):
    y, x = np.ogrid[-1 : 1 : hu.shape[1] * 1j, -1 : 1 : hu.shape[2] * 1j]
    return np.hypot(x, y) > 1.15


def padded(padding_hu):
    return with_values(lambda hu: np.where(outside_field_of_view(hu), np.int16(padding_hu), hu))


def tagged_padding(padding_hu):
    def tag(slices):
        for dataset in slices:
            dataset.add_new("PixelPaddingValue", "US", (padding_hu + 1024) % 65536)
        return slices

    return dicom(padded(padding_hu), tag)


def tilted(ct):
    """As a tilted gantry samples it: the slices lean, and the table still moves along z."""
    grid, down = Grid.of(ct), np.array([0, 1, TILT]) / np.hypot(1, TILT)
    origin = np.add(grid.origin, (0, 0, -TILT * grid.size[1] * grid.spacing[1] / 2))
    axes = np.column_stack([(1, 0, 0), down, (0, 0, 1)])
    leaning = replace(grid, origin=tuple(origin), direction=tuple(axes.ravel()))
    return sitk.Resample(ct, leaning.image(array(ct)), useNearestNeighborExtrapolator=True)


def tilted_nifti(folder, ct):
    """The shear is in the sform alone, as converters from DICOM leave it."""
    leaning = tilted(ct)
    to_ras = np.column_stack([np.reshape(leaning.GetDirection(), (3, 3)) * SPACING_MM, leaning.GetOrigin()])
    content = bytearray(itk("ct.nii", lambda ct: Grid.of(ct).image(array(leaning)))(folder, ct).read_bytes())
    struct.pack_into("<12f", content, 280, *(to_ras * [[-1], [-1], [1]]).ravel())
    (folder / "ct.nii").write_bytes(content)
    return folder / "ct.nii"


def beside_its_twin(folder, ct):
    itk("ct.nii", lambda ct: ct + 300)(folder, ct)
    return itk("ct.nii.gz")(folder, ct)


def unevenly_spaced(folder, ct):
    grid = Grid.of(ct)
    finer = replace(grid, spacing=(*grid.spacing[:2], 2.0), size=(*grid.size[:2], 2 * grid.size[2] - 1))
    slices = ct_slices(finer.resample(ct), SliceThickness=4)
    return save(folder, slices[:48] + slices[48::2])


def every_10_mm(ct):
    spaced = sitk.Image(ct[:, :, ::2])
    spaced.SetSpacing((*SPACING_MM[:2], 10))
    return spaced


def unplaced(ct):
    moved = sitk.Image(ct)
    moved.SetOrigin((0, 0, 0))
    return moved


def without_left_lung(ct):
    return ct[: ct.GetWidth() // 2]


def head(hu):
    z, y, x = np.ogrid[tuple(slice(-1, 1, size * 1j) for size in hu.shape)]
    return np.where(x * x + y * y + z * z < 0.4, 30, -1000).astype(np.int16)


EXACT = {
    "no suffixes or UIDs": dicom(StudyDate="", SeriesInstanceUID=""),
    "feet first": dicom(oriented("RPI")),
    "prone": dicom(oriented("RAS")),
    "RAS NIfTI": itk("ct.nii.gz", oriented("RAS")),
    "flipped NRRD": itk("ct.nrrd", oriented("RPS")),
    "RLE": signed_and_compressed(uid.RLELossless),
    "JPEG-LS": signed_and_compressed(uid.JPEGLSLossless),
    "JPEG lossless": recompressed("JPEG"),
    "JPEG 2000": recompressed("JPEG2000"),
    "enhanced multi-frame": dicom(pick=lambda slices: [enhanced(slices[::-1])]),
}
PACKED = {
    "decimal commas": with_decimal_commas,
    "DICOMDIR": disc,
    "zip": zipped,
    "whole study": whole_study,
    "NIfTI beside its twin": beside_its_twin,
}
SAME = {
    "padding of -2048": itk("ct.nrrd", padded(-2048)),
    **{f"tagged padding of {hu}": tagged_padding(hu) for hu in (-2000, -3024, 0)},
    "gantry tilt": dicom(tilted),
    "uneven spacing": unevenly_spaced,
    "duplicate slices": dicom(pick=lambda slices: slices + copy.deepcopy(slices[30:36])),
}
FLAGGED = {
    "missing slices": (dicom(pick=lambda slices: slices[:40] + slices[45:]), "Slices are missing between z = "),
    "apex cut off": (dicom(lambda ct: ct[:, :, :50]), "not covered by both scans"),
    "one lung": (dicom(without_left_lung), "Only one scan shows the left lung"),
    "contrast agent": (dicom(ContrastBolusAgent="Iohexol"), "contrast agent"),
}
REFUSED = {
    "8-bit": (itk("ct.nii", with_values(lambda hu: np.clip(hu / 5 + 200, 0, 255).astype(np.uint8))), "8-bit"),
    "no intercept": (dicom(RescaleIntercept=None), "offset by 1024"),
    "blank": (itk("ct.nrrd", with_values(np.zeros_like)), "blank"),
    "spaced HRCT": (dicom(every_10_mm, SliceThickness=1), "spaced HRCT"),
    "spaced HRCT without tags": (itk("ct.nrrd", every_10_mm), "spaced HRCT"),
    "scout": (dicom(lambda ct: ct[:, :, :1], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), "scout"),
    "another body part": (dicom(with_values(head)), "No lungs"),
    "MR": (dicom(Modality="MR"), "modality is MR"),
    "another patient": (dicom(PatientID="B42"), "different patients"),
    "dated first": (dicom(StudyDate="20190131"), "dated before"),
}
UNREADABLE = {
    "two kernels": (two_kernels, "several series that fit. Choose one with --series"),
    "truncated slice": (lambda folder, ct: truncated(dicom()(folder, ct) / "IM7").parent, "IM7 is truncated"),
    **{
        f"truncated {suffix}": (lambda folder, ct, s=suffix: truncated(itk(f"ct.{s}")(folder, ct)), "truncated")
        for suffix in ("nrrd", "nii", "nii.gz", "mha")
    },
    "absurd size": (dicom(Rows=60_000, Columns=60_000), "past the limit"),
}
SCANS = {
    **{name: Variant(write, is_exact=True) for name, write in EXACT.items()},
    **{name: Variant(write, is_exact=True, loads_in_slicer=False) for name, write in PACKED.items()},
    **{name: Variant(write) for name, write in SAME.items()},
    **{name: Variant(write, flagged=words) for name, (write, words) in FLAGGED.items()},
    **{name: Variant(write, cause) for name, (write, cause) in REFUSED.items()},
    **{name: Variant(write, cause, loads_in_slicer=False) for name, (write, cause) in UNREADABLE.items()},
    "tilted NIfTI": Variant(tilted_nifti, loads_in_slicer=False),
    "no geometry": Variant(itk("ct.nrrd", unplaced), flagged="no position or orientation", loads_in_slicer=False),
}


@cache
def stable_pair():
    """Another kernel, dose and breath, in contiguous slices of 8 mm."""
    stable = small_chest("stable")
    return stable.baseline, sitk.BinShrink(stable.followup, (1, 1, 2))
