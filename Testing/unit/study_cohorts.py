"""Small simulated cohorts, and scripted readers for them."""

import csv
from functools import cache

import numpy as np
import SimpleITK as sitk
from PIL import Image
from scipy import ndimage

from ildcad.evaluation.reading import Reading
from ildcad.evaluation.study_tables import write_study_tables

PIXEL_MM = 0.2  # a newborn's chest, whose texture is quick to compute


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@cache
def _chest():
    from ildcad.io.radiographs import radiograph_from_image
    from ildcad.radiograph.chest import find_chest
    from ildcad.simulation.disease import Disease
    from ildcad.simulation.radiograph import phantom_patient

    image = phantom_patient(Disease("reticulation", "basal", 0, 0), voxel_mm=1.3).radiograph
    chest = find_chest(radiograph_from_image(image))
    pixels = chest.radiograph.pixels
    return (pixels - pixels.min()) / np.ptp(pixels), chest.labels.copy()


def radiograph_cohort(folder, abnormal, normal):
    """A manifest of one phantom under different noise. An abnormal case has an obvious lesion in its right base, and
    a very subtle one, which nothing shows, in its left apex."""
    pixels, lungs = _chest()
    heights = np.indices(lungs.shape)[0]
    top, bottom = np.quantile(heights[lungs > 0], [0.3, 0.6])
    grades = ((lungs == 1) * (heights > bottom) + 4 * (lungs == 2) * (heights < top)).astype(np.uint8)
    folder.mkdir(exist_ok=True)
    Image.fromarray(lungs).save(folder / "lungs.png")
    Image.fromarray(grades).save(folder / "lesions.png")
    rows = [["image", "patient", "lesion_mask", "lung_mask", "pixel_spacing_mm"]]
    for number in range(abnormal + normal):
        noise, lesion = np.random.default_rng(number).normal(size=(2, *lungs.shape))
        name, is_abnormal = f"fibrosis{number}" if number < abnormal else f"healthy{number}", number < abnormal
        image = pixels + 0.01 * noise + 0.15 * is_abnormal * (grades == 1) * ndimage.gaussian_filter(lesion, 1)
        Image.fromarray((10_000 + 30_000 * image).astype(np.uint16)).save(folder / f"{name}.png", compress_level=1)
        rows.append([f"{name}.png", f"P{number}", "lesions.png" * is_abnormal, "lungs.png", PIXEL_MM])
    return write_csv(folder / "manifest.csv", rows)


@cache
def _pair():
    from ildcad.simulation.pairs import phantom_pair

    return phantom_pair("progression", (2.0, 2.0, 3.0))


def volume_pair(folder):
    """A manifest of one phantom whose fibrosis spreads."""
    folder.mkdir(exist_ok=True)
    sitk.WriteImage(_pair().baseline, folder / "2019.nrrd")
    sitk.WriteImage(_pair().followup, folder / "2021.nrrd")
    return write_csv(folder / "pairs.csv", [["patient", "baseline", "followup"], ["Smith", "2019.nrrd", "2021.nrrd"]])


def section_cohort(folder, ratings):
    """A manifest of single sections, one pair a patient. The scan with more disease has ground glass in one lung."""
    folder.mkdir(exist_ok=True)
    scan, lungs = _pair().baseline, _pair().baseline_lungs
    widest = int((sitk.GetArrayFromImage(lungs) > 0).sum(axis=(1, 2)).argmax())
    rows = [["patient", "baseline", "followup", "rating"]]
    for number, rating in enumerate(ratings):
        level, random = slice(widest + number % 12, widest + number % 12 + 1), np.random.default_rng(number)
        hu, is_lung = sitk.GetArrayFromImage(scan[:, :, level]), sitk.GetArrayFromImage(lungs[:, :, level]) == 1
        is_lung[:, : hu.shape[1] // 2] = False
        for name, word in (("baseline", "decrease"), ("followup", "increase")):
            changed = hu + random.normal(0, 10, hu.shape) + is_lung * (word in rating) * random.uniform(200, 280)
            image = sitk.GetImageFromArray(changed.astype(np.int16))
            image.CopyInformation(scan[:, :, level])
            sitk.WriteImage(image, folder / f"p{number}-{name}.nrrd")
        rows.append([f"P{number}", f"p{number}-baseline.nrrd", f"p{number}-followup.nrrd", rating])
    return write_csv(folder / "rated.csv", rows)


def read_all(study, reader, choose):
    """A scripted reader, who answers ``choose(reading, question)`` through every read."""
    reading = Reading(study, reader)
    while reading.item:
        reading.start_clock()
        for question in reading.unanswered:
            reading.answer(question, choose(reading, question))
        reading.move(1)
        reading.begin_second_read()
    write_study_tables(study)
