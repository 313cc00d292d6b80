"""Files as users bring them, through the commands. ``Testing/modules/test_inputs.py`` gives the modules the same."""

import json
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from ildcad.io.ct import read_ct
from ildcad.io.radiographs import read_radiograph
from Testing.inputs import radiographs, scans
from Testing.inputs.radiographs import RADIOGRAPHS, clean_pixels
from Testing.inputs.scans import SCANS
from Testing.unit.command_line import ildcad
from Testing.unit.ct_files import array, assert_same, ct_slices, save
from Testing.unit.radiograph_files import write_dicom
from Testing.unit.study_cohorts import read_csv


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Röntgen bilder").mkdir()
    return tmp_path / "Röntgen bilder"


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return scans.write_baseline(tmp_path_factory.mktemp("baseline"))


def result_in(out):
    [file] = out.rglob("result.json")
    return json.loads(file.read_bytes())


def assert_refused(status, cause, capsys, out):
    message = capsys.readouterr().err
    assert status == 1 and cause in message and "Traceback" not in message
    assert not list(out.rglob("result.json"))


@pytest.mark.parametrize("name", RADIOGRAPHS)
def test_detect(tmp_path, folder, capsys, name):
    variant = RADIOGRAPHS[name]
    status = ildcad("detect", path := variant.write(folder, clean_pixels()), "--out", tmp_path / "out")
    if variant.refused:
        return assert_refused(status, variant.refused, capsys, tmp_path / "out")
    assert status == 0
    radiographs.assert_as_clean(result_in(tmp_path / "out"), variant)
    if variant.is_exact:
        np.testing.assert_array_equal(read_radiograph(path).pixels, clean_pixels())


@pytest.mark.parametrize("name", SCANS)
def test_compare(tmp_path, folder, baseline, capsys, name):
    variant = SCANS[name]
    status = ildcad(
        "compare", baseline, path := variant.write(folder, scans.pair().followup), "--out", tmp_path / "out"
    )
    if variant.refused:
        return assert_refused(status, variant.refused, capsys, tmp_path / "out")
    assert status == 0
    scans.assert_as_clean(result_in(tmp_path / "out"), variant)
    if variant.is_exact:
        assert_same(read_ct(path).image, scans.pair().followup)


@pytest.mark.parametrize(
    ("name", "option"), [("another patient", ["--force"]), ("two kernels", ["--followup-series", "2"])]
)
def test_the_option_that_a_refusal_names_gives_the_result(tmp_path, folder, baseline, name, option):
    followup = SCANS[name].write(folder, scans.pair().followup)
    assert ildcad("compare", baseline, followup, *option, "--out", tmp_path / "out") == 0
    assert result_in(tmp_path / "out")["change_points"] == scans.clean_result()["change_points"]


def test_another_kernel_dose_breath_and_thickness_is_stable(tmp_path):
    pair = [save(tmp_path / str(number), ct_slices(ct)) for number, ct in enumerate(scans.stable_pair())]
    assert ildcad("compare", *pair, "--out", tmp_path / "out") == 0
    assert result_in(tmp_path / "out")["verdict"] == "stable"


@pytest.mark.parametrize("values", [(0, 255, 255), (0, 1, 2), (0, 2, 1), (0, 1, 1)])
def test_a_png_lung_mask_keeps_its_sides_whatever_its_values(tmp_path, values):
    image = write_dicom(tmp_path / "chest.dcm", clean_pixels())
    assert ildcad("lungs", image, "--out", tmp_path / "found.png") == 0
    found = np.asarray(Image.open(tmp_path / "found.png"))
    Image.fromarray(np.array(values, np.uint8)[found]).save(tmp_path / "mask.png")
    assert ildcad("detect", image, "--lungs", tmp_path / "mask.png", "--out", tmp_path / "out") == 0
    np.testing.assert_array_equal(array(sitk.ReadImage(tmp_path / "out/chest/lungs.nrrd")).squeeze(), found)


def test_a_volumes_mask_is_not_written_to_a_picture(tmp_path, baseline, capsys):
    assert_refused(ildcad("lungs", baseline, "--out", tmp_path / "mask.png"), "cannot hold", capsys, tmp_path)


def test_one_stem_twice_and_a_used_folder_overwrite_nothing(tmp_path, folder, capsys):
    first, second = (write_dicom(parent / "chest.dcm", clean_pixels()) for parent in (tmp_path, folder))
    assert ildcad("detect", first, second, "--out", tmp_path / "both") == 0
    assert [row["case"] for row in read_csv(tmp_path / "both/summary.csv")] == ["chest-1", "chest-2"]
    assert ildcad("detect", first, "--out", tmp_path / "one") == 0
    written = (tmp_path / "one/chest/result.json").stat()
    assert ildcad("detect", second, "--out", tmp_path / "one") == 1
    assert "another input" in capsys.readouterr().err and (tmp_path / "one/chest/result.json").stat() == written


def test_an_excel_manifest_works_its_names_stay_text_and_a_bad_row_is_named(tmp_path, folder, capsys):
    write_dicom(folder / "a.dcm", clean_pixels(), PixelSpacing=None)
    name = "=1+$x^2$ <b>&"
    rows = f"\ufeffCohort 1;;\r\n;;\r\nCase;IMAGE;Pixel Spacing mm\r\n{name};Röntgen bilder\\a.dcm;0,9\r\n"
    (tmp_path / "cases.csv").write_bytes(rows.encode())
    assert ildcad("detect", tmp_path / "cases.csv", "--pdf", "--out", tmp_path / "out") == 0
    assert result_in(tmp_path / "out")["spacing_mm"] == [0.9, 0.9]
    assert read_csv(tmp_path / "out/summary.csv")[0]["case"].startswith("'=1+$x^2$")
    [report] = (tmp_path / "out").rglob("report.pdf")
    assert name in subprocess.check_output(["pdftotext", "-raw", report, "-"], text=True)

    (tmp_path / "cases.csv").write_bytes(f"{rows}second;b.dcm;wide\r\n".encode())
    assert_refused(ildcad("detect", tmp_path / "cases.csv", "--out", folder / "out"), "line 5", capsys, folder)
