"""A radiograph in the forms in which users bring it."""

import shutil
import struct
import zlib
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset

from ildcad.io.radiographs import radiograph_from_image
from ildcad.radiograph.detection import detect
from ildcad.simulation.projection import ConeBeam, simulated_radiograph
from ildcad.simulation.radiograph import phantom_patient
from Testing.inputs.variant import Variant, truncated
from Testing.unit.ct_files import array, recompress
from Testing.unit.radiograph_files import PIXEL_MM, write_dicom

ESTIMATED = "estimated"


@cache
def patient():
    return phantom_patient(voxel_mm=2 * PIXEL_MM)


@cache
def clean_pixels():
    """12 bits, and not square, so that swapped axes show."""
    return array(patient().radiograph)[10:-10]


@cache
def clean_result():
    return detect(radiograph_from_image(sitk.GetImageFromArray(clean_pixels()), (PIXEL_MM, PIXEL_MM))).summary()


def assert_as_clean(result, variant):
    """The lungs differ in area, so swapped sides show."""
    clean = clean_result()
    scores, expected = ([one["score"] for one in (each, *each["regions"])] for each in (result, clean))
    assert scores == pytest.approx(expected, abs=0.06)
    areas, expected = (np.array([region["area_cm2"] for region in each["regions"]]) for each in (result, clean))
    assert areas / areas.sum() == pytest.approx(expected / expected.sum(), rel=0.04)
    assert result["spacing_estimated"] == (variant.flagged == ESTIMATED)
    assert areas.sum() == pytest.approx(expected.sum(), rel=0.3 if result["spacing_estimated"] else 0.04)
    assert variant.flagged in " ".join(result["cautions"])


def dicom(change=lambda pixels: pixels, **tags):
    return lambda folder, pixels: write_dicom(folder / "no suffix é", change(pixels), **tags)


def picture(name, change=lambda pixels: Image.fromarray(eight_bits(pixels)), **options):
    def write(folder, pixels):
        change(pixels).save(folder / name, **options)
        return folder / name

    return write


def itk(name, change=lambda image: image):
    def write(folder, pixels):
        image = sitk.GetImageFromArray(pixels)
        image.SetSpacing((PIXEL_MM, PIXEL_MM))
        sitk.WriteImage(change(image), folder / name.lower())
        return (folder / name.lower()).rename(folder / name)

    return write


def eight_bits(pixels):
    return (pixels // 16).astype(np.uint8)


def negative(pixels):
    return 4095 - pixels


def items(**elements):
    item = Dataset()
    for keyword, (representation, value) in elements.items():
        item.add_new(keyword, representation, value)
    return [item]


def with_palette(pixels):
    indexed = Image.fromarray(255 - eight_bits(pixels)).convert("P")
    indexed.putpalette(np.arange(255, -1, -1).repeat(3).tolist())
    return indexed


def white_is_zero(folder, pixels):
    Image.fromarray(pixels.max() - pixels).save(folder / "a.tif", tiffinfo={262: 0})
    return folder / "a.tif"


def turned_by_exif(folder, pixels):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(eight_bits(pixels))).save(folder / "a.jpg", exif=exif, quality=98)
    return folder / "a.jpg"


def study(**lateral):
    def write(folder, pixels):
        write_dicom(folder / "1", pixels.T, **{"ViewPosition": ""} | lateral)
        write_dicom(folder / "2", pixels)
        return folder

    return write


def zipped_study(folder, pixels):
    (folder / "study").mkdir()
    shutil.make_archive(folder / "study", "zip", study(ViewPosition="LL")(folder / "study", pixels))
    return folder / "study.zip"


def side_view(pixels):
    return array(simulated_radiograph(patient().ct, ConeBeam(patient().beam.centre_mm, turn_degrees=(0, 0, 90))))


def absurd_png(folder, pixels):
    png = picture("a.png")(folder, pixels).read_bytes()
    size = b"IHDR" + struct.pack(">IIBBBBB", 90000, 90000, 8, 0, 0, 0, 0)
    (folder / "a.png").write_bytes(png[:12] + size + struct.pack(">I", zlib.crc32(size)) + png[33:])
    return folder / "a.png"


def absurd_channels(folder, pixels):
    header = "NDims = 2\nDimSize = 9000 9000\nElementNumberOfChannels = 5000\nElementType = MET_DOUBLE\n"
    (folder / "a.mha").write_text(f"{header}ElementDataFile = LOCAL\n000")
    return folder / "a.mha"


EXACT = {
    "MONOCHROME1": dicom(negative, photometric="MONOCHROME1"),
    "inverse shape": dicom(negative, PresentationLUTShape="INVERSE"),
    "both inversions": dicom(negative, photometric="MONOCHROME1", PresentationLUTShape="INVERSE"),
    "negative slope": dicom(negative, RescaleSlope=-1, RescaleIntercept=4095),
    "rescaled": dicom(lambda p: 2 * p + 200, bits=15, RescaleSlope=0.5, RescaleIntercept=-100),
    "window": dicom(WindowCenter=500, WindowWidth=200),
    "VOI table": dicom(
        VOILUTSequence=items(LUTDescriptor=("US", [4096, 0, 12]), LUTData=("US", [n**2 // 4096 for n in range(4096)]))
    ),
    "imager spacing": dicom(PixelSpacing=None, ImagerPixelSpacing=[PIXEL_MM] * 2),
    "zero beside imager spacing": dicom(PixelSpacing=[0, 0], ImagerPixelSpacing=[PIXEL_MM] * 2),
    "RLE": dicom(syntax=uid.RLELossless),
    "JPEG-LS": dicom(negative, syntax=uid.JPEGLSLossless, photometric="MONOCHROME1"),
    "JPEG lossless": lambda folder, pixels: recompress(dicom()(folder, pixels), "JPEG"),
    "JPEG 2000": lambda folder, pixels: recompress(dicom()(folder, pixels), "JPEG2000"),
    "mirrored": dicom(lambda p: p[:, ::-1], PatientOrientation=["R", "F"]),
    "on its side": dicom(lambda p: p.T[:, ::-1], PatientOrientation=["H", "L"]),
    "empty identifiers": dicom(StudyInstanceUID="", StudyDate="", PatientID=""),
    "NIfTI": itk("a.nii.gz"),
}
NOT_FOR_SLICER = {
    "study with a named lateral": study(ViewPosition="LL"),
    "study with a coded lateral": study(ViewCodeSequence=items(CodeValue=("SH", "399173006"))),
    "study with an oriented lateral": study(PatientOrientation=["A", "F"]),
    "zipped study": zipped_study,
    "upper-case suffix": itk("A.MHA"),
}
SAME = {
    "8 bits": dicom(eight_bits, bits=8),
    "15 bits": dicom(lambda p: 8 * p, bits=15),
    "16 bits": dicom(lambda p: 3 * p + 40000, bits=16),
    "another tone curve": dicom(lambda p: 64 * np.sqrt(p)),
    "unequal spacing": dicom(lambda p: p.repeat(2, axis=1), PixelSpacing=[PIXEL_MM, PIXEL_MM / 2]),
    "black borders": dicom(lambda p: np.pad(p, ((300, 500), (100, 700)))),
    "white borders": dicom(lambda p: np.pad(p, ((300, 500), (100, 700)), constant_values=4095)),
}
WITHOUT_PIXEL_SIZE = {
    **{f"spacing of {size}": dicom(PixelSpacing=size and [size] * 2) for size in (None, 1, 0.01, 5)},
    "spacing of 0": dicom(PixelSpacing=[0, 0]),
    "dpi": picture("a.png", dpi=(30, 30)),
    "RGB": picture("a.png", lambda p: Image.fromarray(eight_bits(p)).convert("RGB")),
    "RGBA": picture("a.png", lambda p: Image.fromarray(eight_bits(p)).convert("RGBA")),
    "palette": picture("a.png", with_palette),
    "white-is-zero TIFF": white_is_zero,
    "EXIF rotation": turned_by_exif,
}
DEEP_PICTURES = {
    "16-bit PNG": picture("a.png", Image.fromarray),
    "16-bit TIFF": picture("a.tiff", Image.fromarray),
    "16-bit RGB": itk("a.png", lambda image: sitk.Compose([image] * 3)),
}
UNREADABLE = {
    **{
        f"truncated {suffix}": (
            lambda folder, p, s=suffix: truncated(itk(f"a.{s}")(folder, eight_bits(p))),
            "truncated",
        )
        for suffix in ("dcm", "png", "jpg", "tif", "nrrd", "mha", "nii", "nii.gz")
    },
    "absurd DICOM": (dicom(Rows=60000, Columns=60000), "limit of 100,000,000"),
    "absurd PNG": (absurd_png, "limit of 100,000,000"),
    "absurd channels": (absurd_channels, "limit of 100,000,000"),
    "TIFF stack": (picture("a.tif", save_all=True, append_images=[Image.new("L", (444, 424))]), "stack of pictures"),
}
RADIOGRAPHS = {
    **{name: Variant(write, is_exact=True) for name, write in EXACT.items()},
    **{name: Variant(write, is_exact=True, loads_in_slicer=False) for name, write in NOT_FOR_SLICER.items()},
    **{name: Variant(write) for name, write in SAME.items()},
    **{name: Variant(write, flagged=ESTIMATED) for name, write in WITHOUT_PIXEL_SIZE.items()},
    **{name: Variant(write, flagged=ESTIMATED, is_exact=True) for name, write in DEEP_PICTURES.items()},
    **{name: Variant(write, cause, loads_in_slicer=False) for name, (write, cause) in UNREADABLE.items()},
    "AP view": Variant(dicom(ViewPosition="AP"), flagged="is an AP view"),
    "untagged turn": Variant(dicom(np.rot90), flagged="turned or as a negative"),
    "untagged negative": Variant(dicom(negative), flagged="turned or as a negative"),
    "tagged lateral": Variant(dicom(ViewPosition="RL"), refused="lateral view"),
    "untagged lateral": Variant(dicom(side_view, ViewPosition=""), refused="No frontal chest"),
    "another body part": Variant(dicom(lambda p: array(patient().ct)[20] + 1024), refused="No frontal chest"),
    "tagged as CT": Variant(dicom(Modality="CT"), refused="is CT"),
    "blank": Variant(dicom(np.zeros_like), refused="blank"),
}
