"""Whole comparisons with the shipped model, which never saw a phantom."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from ildcad.cli.main import main
from ildcad.errors import InputError
from ildcad.io.ct import scan_from_image
from ildcad.io.identity import Identity
from ildcad.progression.analysis import disease_extent
from ildcad.progression.model import load_model
from ildcad.progression.settings import CompareSettings
from ildcad.simulation import patterns
from ildcad.simulation.acquisition import Protocol
from ildcad.simulation.disease import Disease, add_disease, like
from ildcad.simulation.motion import Breath
from ildcad.simulation.pairs import Course, Visit, phantom_pair, simulate_course
from ildcad.simulation.phantom import chest_phantom
from ildcad.workflows.compare import compare_scans, save_comparison

array = sitk.GetArrayFromImage
SPACING_MM = (1.6, 1.6, 4)


@pytest.fixture(scope="module")
def healthy():
    return chest_phantom(SPACING_MM)


@pytest.fixture(scope="module")
def pair():
    return phantom_pair("progression", SPACING_MM)


@pytest.fixture(scope="module")
def progressing(pair):
    return compared(pair.baseline, pair.followup)


def compared(baseline, followup, **options):
    return compare_scans(scan_from_image(baseline), scan_from_image(followup), **options)


def simulated(phantom, course, second_visit):
    before, after = simulate_course(phantom.ct, phantom.lungs, course, (Visit(), second_visit))
    return compared(before.ct, after.ct).summary()


def zones(summary, key="verdict"):
    return {f"{zone['side']} {zone['level']}": zone[key] for zone in summary["zones"]}


def has_caution(summary, words):
    return any(re.search(words, caution) for caution in summary["cautions"])


def in_box(image, x=(-999, 999), y=(-999, 999), z=(-999, 999)):
    axes = [image.GetOrigin()[n] + image.GetSpacing()[n] * np.arange(image.GetSize()[n]) for n in range(3)]
    across, deep, high = ((low < axis) & (axis < top) for axis, (low, top) in zip(axes, (x, y, z), strict=True))
    return high[:, None, None] & deep[:, None] & across


def test_spreading_basal_fibrosis_is_found_where_it_is(pair, progressing):
    summary, changed = progressing.summary(), array(pair.changed) > 0
    assert (summary["verdict"], summary["mixed"]) == ("progression", False)
    assert summary["change_points"] == pytest.approx(14, abs=4)
    assert zones(summary)["right lower"] == zones(summary)["left lower"] == "progression"
    assert zones(summary)["right upper"] == zones(summary)["left upper"] == "stable"
    assert [section["level"] for section in summary["sections"]] == ["upper", "middle", "lower"]
    assert [section["z_mm"] for section in summary["sections"][:2]] == pytest.approx([20, -20], abs=14)
    marked = array(progressing.change_map()) > 50
    assert 2 * (marked & changed).sum() / (marked.sum() + changed.sum()) > 0.65
    assert summary["measures"][0]["change"]["disease_extent_percent"] == pytest.approx(13, abs=5)


def test_swapping_the_scans_swaps_the_verdict(pair, progressing):
    backwards = compared(pair.followup, pair.baseline).summary()
    assert backwards["verdict"] == "regression"
    forwards = zones(progressing.summary(), "change_points")
    assert zones(backwards, "change_points") == pytest.approx({name: -p for name, p in forwards.items()}, abs=0.02)


def test_a_scan_against_itself_is_stable_and_its_measures_are_those_of_its_voxels(pair):
    from scipy import stats

    comparison = compared(pair.followup, pair.followup, lungs=(pair.followup_lungs,) * 2)
    summary, hu = comparison.summary(), array(pair.followup)[array(pair.followup_lungs) == 2].astype(float)
    assert [comparison.with_strategy(strategy).verdict for strategy in ("local", "I", "II")] == ["stable"] * 3
    assert not array(comparison.change_map()).any()
    measured = next(row["baseline"] for row in summary["measures"] if row["region"] == "left lung")
    del measured["disease_extent_percent"]
    assert list(measured.values()) == pytest.approx(
        [
            len(hu) * np.prod(pair.followup.GetSpacing()) / 1000,
            *(hu.mean(), stats.skew(hu), stats.kurtosis(hu)),
            *(100 * np.mean((hu >= -600) & (hu <= -250)), 100 * np.mean(hu < -950)),
        ],
        abs=0.01,
    )


def test_a_moved_section_is_called_again(progressing):
    moved = progressing.moved("upper", -120)
    assert (progressing.sections[0].call.verdict, moved.sections[0].call.verdict) == ("stable", "progression")
    assert moved.with_strategy("I").sections[0].call.verdict == "progression"
    assert progressing.moved("upper", 128).sections[0].call.verdict == "not assessable"
    with pytest.raises(InputError, match="lower section lies outside"):
        progressing.pair.levels_mm({"lower": 900})


@pytest.mark.parametrize(
    ("visit", "caution"),
    [
        (Visit(protocol=Protocol(sharpening=2, noise_hu=90)), None),
        (Visit(protocol=Protocol(blur_mm=1.2, slice_mm=8)), None),
        (Visit(Breath(0.8, 2)), "volume differs by -(1[89]|2[012])%"),
        (Visit(Breath(0.62, 2)), "follow-up may be an expiratory"),
    ],
    ids=["kernel and dose", "slice thickness", "inspiration", "expiration"],
)
def test_what_is_not_disease_stays_stable(healthy, visit, caution):
    summary = simulated(healthy, Course(extent=0.15), visit)
    assert set(zones(summary).values()) == {"stable"}
    assert has_caution(summary, caution) if caution else not summary["cautions"]


def test_ground_glass_turning_to_fibrosis_is_progression_at_equal_density(healthy):
    course = Course("patchy", patterns.ground_glass, 0.25, 0.7, patterns.fibrosis_at_equal_density, 0.15, 0.8, True)
    summary = simulated(healthy, course, Visit())
    assert summary["verdict"] == "progression"
    assert abs(summary["measures"][0]["change"]["mean_hu"]) < 8


def test_shrinkage_survives_registration_and_the_correction_for_breath(healthy):
    course = Course("focal", extent=0, new_pattern=lambda voxels, *_: voxels.tissue, new_extent=0.12, volume_loss=0.4)
    summary = simulated(healthy, course, Visit())
    assert summary["verdict"] == "progression"
    points, volumes = zones(summary, "change_points"), zones(summary, "regional_volume_change_percent")
    assert volumes[max(points, key=points.get)] < -5


def test_zones_that_disagree_are_mixed(healthy):
    def diseased(extent, **box):
        zone = like(healthy.ct, array(healthy.lungs) * in_box(healthy.ct, **box))
        return add_disease(healthy.ct, zone, Disease("ground glass", "patchy", extent))[0]

    summary = compared(diseased(0.15, x=(-999, 0), z=(10, 999)), diseased(0.8, x=(0, 999), z=(-999, -90))).summary()
    assert (summary["verdict"], summary["mixed"]) == ("progression", True)
    assert (zones(summary)["right upper"], zones(summary)["left lower"]) == ("regression", "progression")
    assert [lung["verdict"] for lung in summary["lungs"]] == ["regression", "progression"]


def test_other_anatomy_is_not_assessable(healthy):
    other = chest_phantom(SPACING_MM, seed=5).ct  # phantoms share the layout of their large vessels, so turn it round
    summary = compared(healthy.ct, like(other, array(other)[:, ::-1, ::-1])).summary()
    assert summary["verdict"] == "not assessable"
    assert all(section["probabilities"] is None for section in summary["sections"])
    assert has_caution(summary, "could not be aligned")


def test_cut_off_bases_are_flagged_and_are_no_loss_of_volume(healthy):
    summary = compared(healthy.ct, healthy.ct[:, :, 36:]).summary()
    assert summary["verdict"] == "stable"
    assert zones(summary)["right lower"] == summary["sections"][2]["verdict"] == "not assessable"
    assert has_caution(summary, r"baseline's lung \(z = -1\d\d to -7\d mm\) is not covered")
    assert abs(summary["measures"][0]["change"]["volume_ml"]) < 40


def test_one_lung_is_compared_where_only_one_is_scanned(pair):
    summary = compared(pair.baseline, pair.followup[:122]).summary()
    assert summary["verdict"] == "progression"
    assert [lung["side"] for lung in summary["lungs"]] == ["right"]
    assert has_caution(summary, "Only one scan shows the left lung")


def test_missing_slices_are_left_out(healthy):
    hu = np.where(in_box(healthy.ct, z=(-40, -10)) & (array(healthy.lungs) > 0), -500, array(healthy.ct))
    gapped = replace(scan_from_image(like(healthy.ct, hu)), missing_mm=((-40, -10),))
    summary = compare_scans(scan_from_image(healthy.ct), gapped).summary()
    assert (summary["verdict"], summary["sections"][1]["verdict"]) == ("stable", "not assessable")
    assert has_caution(summary, r"z = -3\d to -1\d mm\) is not covered")


def test_contrast_agent_and_an_effusion_are_flagged(healthy):
    hu, is_lung = array(healthy.ct), array(healthy.lungs) > 0
    hu[in_box(healthy.ct, x=(-45, 85), y=(-75, 15)) & ~is_lung & (np.abs(hu) < 100)] += 200
    hu[in_box(healthy.ct, x=(-999, 0), y=(55, 999), z=(-999, 20)) & is_lung] = 10
    summary = compared(healthy.ct, like(healthy.ct, hu)).summary()
    assert has_caution(summary, "Only the follow-up shows contrast")
    assert has_caution(summary, "follow-up may show a right pleural effusion")
    assert not has_caution(summary, "left pleural|baseline may")


@pytest.mark.parametrize(
    ("identity", "cause"),
    [
        (Identity("B", study_date="20210101"), "different patients"),
        (Identity("A", study_date="20190101"), "dated before"),
    ],
)
def test_scans_that_do_not_fit_are_refused_unless_forced(healthy, identity, cause):
    section = scan_from_image(healthy.ct[:, :, 50:51])
    scans = replace(section, identity=Identity("A", study_date="20200101")), replace(section, identity=identity)
    with pytest.raises(InputError, match=cause):
        compare_scans(*scans)
    assert compare_scans(*scans, force=True).verdict == "stable"


@pytest.mark.parametrize("plane", [np.s_[:, :, 30:31], np.s_[:, 115:116, :]], ids=["axial", "coronal"])
def test_two_single_sections_are_aligned_and_compared(healthy, plane, tmp_path):
    diseased, _ = add_disease(healthy.ct, healthy.lungs, Disease("ground glass", "patchy", 0.3))
    moved = diseased[plane]
    moved.SetOrigin(np.add(moved.GetOrigin(), (12, -7, 40)))
    comparison = compared(healthy.ct[plane], moved)
    save_comparison(comparison, tmp_path)
    summary = json.loads((tmp_path / "result.json").read_text())
    assert [(section["level"], section["verdict"]) for section in summary["sections"]] == [("section", "progression")]
    assert sitk.ReadImage(tmp_path / "change.nrrd").GetSize() == healthy.ct[plane].GetSize()


def test_a_section_is_not_compared_with_a_volume(healthy):
    with pytest.raises(InputError, match="two volumes, or two single sections"):
        compared(healthy.ct, healthy.ct[:, :, 50:51])


def test_the_mask_of_disease_finds_lesions_in_one_scan(healthy):
    ct, lesions = add_disease(healthy.ct, healthy.lungs, Disease("honeycombing", "patchy", 0.2))
    found, lesions = array(disease_extent(scan_from_image(ct))) > 0, array(lesions) > 0
    assert 2 * (found & lesions).sum() / (found.sum() + lesions.sum()) > 0.75


def test_the_command_writes_on_the_inputs_own_grid_and_overwrites_nothing(pair, progressing, tmp_path, capsys):
    paths = [tmp_path / name for name in ("=Müller $x^$ <b>.nii", "follow up.nrrd")]
    flipped = sitk.DICOMOrient(pair.baseline, "RAI")
    sitk.WriteImage(flipped, paths[0])
    sitk.WriteImage(pair.followup, paths[1])
    command = ["compare", *map(str, paths), "--out", str(tmp_path / "out")]
    assert main([*command, "--upper", "-120"]) == 0
    assert capsys.readouterr().out.startswith("progression\n  upper   progression")
    summary = json.loads((tmp_path / "out/result.json").read_text("utf-8"))
    assert zones(summary, "change_points") == pytest.approx(zones(progressing.summary(), "change_points"), abs=0.3)
    assert "simulated" in summary["model"]["trained_on"]
    change = sitk.ReadImage(tmp_path / "out/change.nrrd")
    assert (change.GetSize(), change.GetDirection()) == (flipped.GetSize(), flipped.GetDirection())
    assert np.abs(array(sitk.DICOMOrient(change, "LPS")) - array(progressing.change_map()).astype(int)).mean() < 0.1
    assert (tmp_path / "out/report.pdf").read_bytes().startswith(b"%PDF")
    assert main(command) == 1
    assert "already exists" in capsys.readouterr().err


def test_a_site_trains_on_rated_sections_and_compares_with_its_model(healthy, tmp_path):
    diseased, _ = add_disease(healthy.ct, healthy.lungs, Disease("ground glass", "patchy", 0.4))
    rescanned, rows = chest_phantom(SPACING_MM, noise_hu=25).ct, ["patient,baseline,followup,rating", "0,a,b,reject"]
    for z in range(32, 64, 4):
        for name, ct in (("before", healthy.ct), ("same", rescanned), ("worse", diseased)):
            sitk.WriteImage(ct[:, :, z : z + 1], tmp_path / f"{name}{z}.mha")
        rows += [f"{z},before{z}.mha,same{z}.mha,stable", f"{z},before{z}.mha,worse{z}.mha,moderate increase"]
    (tmp_path / "rated.csv").write_text("\n".join(rows))
    command = ["train", "progression", str(tmp_path / "rated.csv"), "--out", str(tmp_path / "site.npz")]
    assert main([*command, "--change-classifier", "linear-svm"]) == 0
    model = load_model(tmp_path / "site.npz")
    assert "16 rated section pairs of 8 patients" in model.card
    sections = diseased[:, :, 46:47], healthy.ct[:, :, 46:47]
    assert compared(*sections, model=model, settings=CompareSettings("II")).verdict == "regression"
