"""However an image is oriented, spaced and placed, the commands give the same answer in patient space."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from ildcad.io.grid import Grid
from ildcad.simulation.projection import line_integrals
from Testing.inputs import radiographs, scans
from Testing.unit.command_line import ildcad
from Testing.unit.ct_files import array, ct_slices, dice, save
from Testing.unit.radiograph_files import PIXEL_MM

SUFFIXES = ("", ".nii.gz", ".nrrd", ".mha")


def any_axes(random):
    return np.eye(3)[:, random.permutation(3)] * random.choice([-1, 1], 3)


def moved(image, shift):
    image = sitk.Image(image)
    image.SetOrigin(np.add(image.GetOrigin(), shift).tolist())
    return image


def resampled(image, random, outside=-1000):
    """On axes in any order and sense, up to about ten degrees askew, with voxels of another size."""
    axes = Rotation.from_rotvec(random.uniform(-0.1, 0.1, 3)).as_matrix() @ any_axes(random)
    spacing, extent = random.uniform(1.7, 2.6, 3), np.multiply(image.GetSize(), image.GetSpacing())
    size = np.ceil(np.abs(axes.T) @ extent * 0.95 / spacing).astype(int)
    origin = Grid.of(image).point(np.subtract(image.GetSize(), 1) / 2) - axes @ (spacing * (size - 1) / 2)
    return Grid(tuple(origin), tuple(spacing), tuple(size.tolist()), tuple(axes.ravel())).resample(
        image, False, outside
    )


def stored(image, path, suffix):
    if not suffix:
        return save(path, ct_slices(image))
    sitk.WriteImage(image, path.with_name(path.name + suffix))
    return path.with_name(path.name + suffix)


def read_onto(path, image):
    return array(Grid.of(image).resample(sitk.ReadImage(path), labels=True))


@pytest.mark.parametrize("seed", range(4))
def test_lungs_registration_and_change_lie_at_the_same_anatomy(tmp_path, seed):
    random, pair = np.random.default_rng(seed), scans.pair()
    first, second = random.uniform(-900, 900, (2, 3))
    baseline = stored(resampled(moved(pair.baseline, first), random), tmp_path / "a", SUFFIXES[seed])
    followup = stored(resampled(moved(pair.followup, second), random), tmp_path / "b", SUFFIXES[seed - 1])
    truth = moved(pair.baseline_lungs, first)

    assert ildcad("lungs", baseline, "--out", tmp_path / "lungs.nrrd") == 0
    found = read_onto(tmp_path / "lungs.nrrd", truth)
    assert min(dice(found == side, array(truth) == side) for side in (1, 2)) > 0.95

    assert ildcad("register", baseline, followup, "--out", tmp_path / "aligned") == 0
    transform = sitk.ReadTransform(str(tmp_path / "aligned/transform.h5"))
    warped = array(sitk.Resample(moved(pair.followup_lungs, second), truth, transform, sitk.sitkNearestNeighbor))
    assert min(dice(warped == side, array(truth) == side) for side in (1, 2)) > 0.95

    assert ildcad("compare", baseline, followup, "--out", tmp_path / "out") == 0
    result, clean = json.loads((tmp_path / "out/result.json").read_bytes()), scans.clean_result()
    assert result["verdict"] == "progression" and result["change_points"] == pytest.approx(
        clean["change_points"], abs=3
    )
    levels = [[section["z_mm"] for section in each["sections"]] for each in (result, clean)]
    assert np.subtract(*levels) == pytest.approx([first[2]] * 3, abs=8)
    assert dice(read_onto(tmp_path / "out/change.nrrd", truth) > 50, array(pair.changed) > 0) > 0.7


def on_detector(spacing_mm):
    """The phantom's radiograph on finer pixels than its own, so that every detector holds all its detail."""
    own = Grid((0, 0, 0), (PIXEL_MM, PIXEL_MM, 1), (*radiographs.clean_pixels().shape[::-1], 1))
    size = np.multiply(own.size, own.spacing) // (*spacing_mm, 1)
    finer = Grid.at(np.zeros(3), (*spacing_mm, 1), size).image(np.zeros(size[::-1].astype(int)))
    return sitk.Resample(own.image(radiographs.clean_pixels()[None] * 1.0), finer, interpolator=sitk.sitkBSpline)


@pytest.mark.parametrize("seed", range(6))
def test_a_radiographs_map_lies_at_the_same_anatomy(tmp_path, seed):
    random, scores = np.random.default_rng(seed), []
    shift = random.uniform(-900, 900, 3)
    code = "".join(random.choice(list(letters)) for letters in random.permutation(["LR", "AP", "SI"]))
    images = {"clean": on_detector((0.4, 0.4)), "any": sitk.DICOMOrient(on_detector(random.uniform(0.3, 0.5, 2)), code)}
    for name, image in images.items():
        path = stored(moved(image, shift), tmp_path / name, SUFFIXES[1 + seed % 3])
        assert ildcad("detect", path, "--out", tmp_path) == 0
        result = json.loads((tmp_path / name / "result.json").read_bytes())
        scores.append([each["score"] for each in (result, *result["regions"])])
    assert scores[1] == pytest.approx(scores[0], abs=0.06)
    expected = sitk.ReadImage(tmp_path / "clean/probability.nrrd")
    assert np.abs(read_onto(tmp_path / "any/probability.nrrd", expected) - array(expected)).mean() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_lesions_reach_the_same_pixels_from_any_grid_of_ct_and_mask(tmp_path, seed):
    random, patient = np.random.default_rng(seed), radiographs.patient()
    shift = random.uniform(-900, 900, 3)
    ct = stored(resampled(moved(patient.ct, shift), random), tmp_path / "ct", SUFFIXES[seed])
    mask = stored(resampled(moved(patient.ct_lesions * 200, shift), random, 0) > 100, tmp_path / "mask", ".nii.gz")
    film = stored(patient.radiograph, tmp_path / "film", ".nrrd")
    assert ildcad("transfer", ct, film, "--lesions", mask, "--out", tmp_path / "case") == 0
    seen = array(line_integrals(patient.ct_lesions, patient.beam)) > 1
    assert dice(array(sitk.ReadImage(tmp_path / "case/unclipped.nrrd")) > 0, seen) > 0.93
