"""Writing a radiograph as DICOM."""

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

PIXEL_MM = 0.9


def write_dicom(path, pixels, bits=12, photometric="MONOCHROME2", syntax=None, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID, dataset.Modality = uid.ComputedRadiographyImageStorage, "CR"
    dataset.set_pixel_data(np.ascontiguousarray(pixels, np.uint8 if bits == 8 else np.uint16), photometric, bits)
    dataset.update({"PixelSpacing": [PIXEL_MM, PIXEL_MM], "ViewPosition": "PA"} | tags)
    if syntax:
        dataset.compress(syntax)
    dataset.save_as(path, enforce_file_format=True)
    return path
