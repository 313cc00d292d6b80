"""Real pairs, none of which the shipped model was trained on."""

from dataclasses import replace

import pytest

from ildcad.cli.main import main
from ildcad.ct.lungs import segment_lungs
from ildcad.io.ct import read_ct
from ildcad.simulation.disease import Disease, add_disease
from ildcad.workflows.compare import compare_scans


@pytest.mark.parametrize(
    ("baseline", "followup"),
    [
        ("ct/lung-pet-ct-dx-a0002/b70f-dicom", "ct/lung-pet-ct-dx-a0002/b40f.nii.gz"),
        ("registration/baseline.mha", "registration/followup.mha"),
    ],
    ids=["two kernels", "two breaths"],
)
def test_real_pairs_without_change_are_stable(data, baseline, followup):
    summary = compare_scans(read_ct(data / baseline), read_ct(data / followup)).summary()
    assert {part["verdict"] for part in (summary, *summary["sections"], *summary["zones"])} == {"stable"}


@pytest.mark.parametrize(
    ("name", "day", "verdict"),
    [("a002304-axial", 12, "progression"), ("a056642-axial", 9, "regression"), ("a048383-axial", 100, "stable")],
)
def test_real_serial_sections_agree_with_their_model_labelled_notes(data, name, day, verdict):
    scans = (read_ct(data / f"ct/covid-19-ny-sbu-slices/{name}-day{number:03}.nii.gz") for number in (0, day))
    assert compare_scans(*scans).verdict == verdict


def test_dicom_objects_are_written_for_dicom_scans_only(data, tmp_path, capsys):
    folder = data / "ct/lung-pet-ct-dx-a0002"
    command = ["compare", "--dicom", "--out", str(tmp_path), str(folder / "b70f-dicom")]
    assert main([*command, str(folder / "b40f.nii.gz")]) == 1
    assert "DICOM" in capsys.readouterr().err
    assert main([*command, str(folder / "b70f-dicom")]) == 0
    assert (tmp_path / "result.json").exists()
    assert any((tmp_path / "dicom").glob("*.dcm"))


@pytest.mark.parametrize(
    ("name", "seed"), [("4d-lung/113-phase40.nii.gz", 39), ("lung-pet-ct-dx-a0002/b40f.nii.gz", 49)]
)
def test_a_lobe_that_turns_solid_is_progression(data, name, seed):
    """In dense, expiratory lungs; and on the diaphragm, where one scan alone does not show that lung is missing."""
    scan = read_ct(data / "ct" / name)
    solid, _ = add_disease(
        scan.image, segment_lungs(scan.image).labels, Disease("consolidation", "focal", 0.12, severity=1), seed
    )
    overall = compare_scans(scan, replace(scan, image=solid)).overall
    assert overall.call.verdict == "progression" and not overall.is_mixed
    assert overall.tally.change_points == pytest.approx(12, abs=3)
