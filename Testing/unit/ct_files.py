"""Phantom CT scans, and writing them as DICOM."""

from functools import cache

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from ildcad.io.grid import Grid
from ildcad.simulation.phantom import chest_phantom

AXIAL = [1, 0, 0, 0, 1, 0]


@cache
def phantom(spacing_mm=(2.0, 2.0, 2.5), seed=0):
    return chest_phantom(spacing_mm, seed)


def array(image):
    return sitk.GetArrayFromImage(image)


def dice(first, second):
    return 2 * np.sum(first & second) / (first.sum() + second.sum())


def ct_slice(stored, position, spacing, orientation=AXIAL, **tags):
    """One slice, whose ``stored`` values are HU + 1024 unless the tags say otherwise."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.CTImageStorage
    dataset.set_pixel_data(np.ascontiguousarray(stored), "MONOCHROME2", 16)
    geometry = {
        "ImagePositionPatient": [round(float(value), 4) for value in position],
        "ImageOrientationPatient": [round(float(value), 6) for value in orientation],
        "PixelSpacing": [spacing[1], spacing[0]],
        "SliceThickness": spacing[2],
    }
    usual = {"Modality": "CT", "SeriesNumber": 2, "RescaleIntercept": -1024, "RescaleSlope": 1}
    dataset.update(geometry | usual | tags)
    return dataset


def ct_slices(image, **tags):
    """An image's slices along its own third axis, whatever its direction."""
    axes = np.reshape(image.GetDirection(), (3, 3)).T
    return [
        ct_slice(plane, image.TransformIndexToPhysicalPoint((0, 0, z)), image.GetSpacing(), axes[:2].ravel(), **tags)
        for z, plane in enumerate(array(image) + np.int16(1024))
    ]


def enhanced(slices, **tags):
    """The slices as one multi-frame file."""

    def group(sequence, **tags):
        outer, inner = Dataset(), Dataset()
        inner.update(tags)
        setattr(outer, sequence, [inner])
        return outer

    whole = Dataset()
    whole.file_meta, whole.SOPClassUID, whole.Modality = FileMetaDataset(), uid.EnhancedCTImageStorage, "CT"
    whole.set_pixel_data(np.stack([dataset.pixel_array for dataset in slices]), "MONOCHROME2", 16)
    shared = group(
        "PixelMeasuresSequence", PixelSpacing=slices[0].PixelSpacing, SliceThickness=slices[0].SliceThickness
    )
    shared.update(group("PlaneOrientationSequence", ImageOrientationPatient=slices[0].ImageOrientationPatient))
    shared.update(group("PixelValueTransformationSequence", RescaleIntercept=-1024, RescaleSlope=1))
    whole.SharedFunctionalGroupsSequence = [shared]
    whole.PerFrameFunctionalGroupsSequence = [
        group("PlanePositionSequence", ImagePositionPatient=dataset.ImagePositionPatient) for dataset in slices
    ]
    whole.update(tags)
    return whole


def save(folder, slices, prefix="IM"):
    """Without suffixes, and named in no useful order."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, dataset in zip(np.random.default_rng(0).permutation(len(slices)), slices, strict=True):
        dataset.save_as(folder / f"{prefix}{number}", enforce_file_format=True)
    return folder


def recompress(path, codec):
    """pydicom has no encoder of its own for JPEG lossless or JPEG 2000, so ITK's pixel data is put into the file."""
    dataset, scratch = pydicom.dcmread(path), path.with_name("encoded.dcm")
    sitk.WriteImage(sitk.GetImageFromArray(dataset.pixel_array), scratch, True, compressor=codec)
    encoded = pydicom.dcmread(scratch)
    scratch.unlink()
    assert encoded.file_meta.TransferSyntaxUID.is_compressed
    dataset["PixelData"], dataset.file_meta.TransferSyntaxUID = (
        encoded["PixelData"],
        encoded.file_meta.TransferSyntaxUID,
    )
    dataset.save_as(path)
    return path


def assert_same(image, expected):
    assert Grid.of(image).matches(Grid.of(expected))
    np.testing.assert_array_equal(array(image), array(expected))
