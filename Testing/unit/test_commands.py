"""The commands as a user meets them: the demo, the fixed file names, and refusals."""

import json
import pkgutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from ildcad.cli import commands
from ildcad.io.models import SHIPPED, ModelFile, read_model, write_model
from ildcad.radiograph.model import PRESETS
from Testing.benchmarks.commands import COMMANDS
from Testing.unit.command_line import ildcad
from Testing.unit.ct_files import array, ct_slice
from Testing.unit.radiograph_files import PIXEL_MM, write_dicom
from training.cards import card

UNDER_A_MEMORY_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from ildcad.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def chest(tmp_path, patient):
    (tmp_path / "Röntgen bilder").mkdir()
    return write_dicom(tmp_path / "Röntgen bilder/=chest 1.dcm", array(patient.radiograph)[10:])


def test_the_demo_runs_all_three_workflows(tmp_path, capsys):
    assert ildcad("demo", "--out", tmp_path) == 0
    assert "simulated" in capsys.readouterr().out
    detect, transfer, compare = (
        json.loads((tmp_path / name / "result.json").read_text()) for name in ("detect", "transfer", "compare")
    )
    scores = {region["name"]: region["score"] for region in detect["regions"]}
    assert scores["right bottom"] > scores["right top"] and scores["left bottom"] > scores["left top"]
    assert transfer["is_finished"] and transfer["abnormal_cm2"] > 50
    assert compare["verdict"] == "progression"
    for picture in ("detect/overlay.png", "transfer/overlay.png", "compare/sections.png"):
        assert np.std(Image.open(tmp_path / picture)) > 10
    assert ildcad("demo", "--out", tmp_path) == 1


@pytest.mark.parametrize("preset", PRESETS)
def test_detect_writes_maps_on_the_inputs_grid(tmp_path, chest, preset):
    assert ildcad("detect", chest, "--preset", preset, "--out", tmp_path / "out") == 0
    [folder] = (path for path in (tmp_path / "out").iterdir() if path.is_dir())
    source, probability, lungs = map(sitk.ReadImage, (chest, folder / "probability.nrrd", folder / "lungs.nrrd"))
    assert probability.GetSize()[:2] == source.GetSize()[:2] and probability.GetSpacing()[:2] == (PIXEL_MM, PIXEL_MM)
    assert not array(probability)[array(lungs) == 0].any() and 0.15 < array(probability).max() <= 1
    result = json.loads((folder / "result.json").read_text())
    assert 0 <= result["score"] <= 1 and len(result["regions"]) == 8
    assert (tmp_path / "out/summary.csv").read_text("utf-8").splitlines()[1].startswith("'=chest 1,")


def test_features_lie_in_the_lungs_that_the_command_found(tmp_path, chest):
    assert ildcad("lungs", chest, "--out", tmp_path / "lungs.nrrd") == 0
    assert ildcad("features", chest, "--lungs", tmp_path / "lungs.nrrd", "--out", tmp_path / "f.npz") == 0
    saved, lungs = np.load(tmp_path / "f.npz"), array(sitk.ReadImage(tmp_path / "lungs.nrrd")).squeeze()
    assert saved["features"].shape == (len(saved["points"]), len(set(saved["names"]))) == (len(saved["side"]), 126)
    columns, rows = np.rint(saved["points"]).astype(int).T
    assert np.isfinite(saved["features"]).all() and np.mean(lungs[rows, columns] == saved["side"]) > 0.99
    assert ildcad("lungs", chest, "--out", tmp_path / "lungs.nrrd") == 1


@pytest.mark.parametrize("part", ["onnx", "classifier.weights"])
def test_a_model_with_a_broken_part_is_refused_by_name(tmp_path, chest, capsys, part):
    model = read_model(PRESETS["default"])
    arrays = {**model.arrays, part: model.arrays[part][:5]}
    write_model(ModelFile(model.kind, model.card, model.settings, arrays), tmp_path / "broken.npz")
    assert ildcad("detect", chest, "--model", tmp_path / "broken.npz", "--out", tmp_path / "out") == 1
    assert "broken.npz is" in capsys.readouterr().err


@pytest.mark.parametrize("model", sorted(SHIPPED.glob("*.npz")), ids=lambda path: path.stem)
def test_a_shipped_model_carries_the_card_that_the_docs_show(model, capsys):
    assert ildcad("card", model.stem) == 0
    assert capsys.readouterr().out == card(model), "run python -m training.cards"


def huge_volume(folder):
    header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 4000 4000 4000\nendian: little\nencoding: raw\n\n"
    (folder / "huge.nrrd").write_text(header + "0" * 64)
    return "lungs", folder / "huge.nrrd"


def huge_radiograph(folder):
    return "detect", write_dicom(folder / "huge.dcm", np.zeros((8, 8)), Rows=60000, Columns=60000)


def huge_slice(folder):
    dataset = ct_slice(np.zeros((8, 8), np.int16), (0, 0, 0), (1, 1, 1), Rows=60000, Columns=60000)
    dataset.save_as(folder / "huge.dcm", enforce_file_format=True)
    return "project", folder / "huge.dcm"


def huge_picture(folder):
    Image.new("1", (13000, 13000)).save(folder / "huge.png")
    return "detect", folder / "huge.png"


def huge_archive(folder):
    with zipfile.ZipFile(folder / "huge.zip", "w") as archive:
        archive.writestr("slice", "0")
        archive.getinfo("slice").file_size = 2**40
    return "lungs", folder / "huge.zip"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("write", [huge_volume, huge_radiograph, huge_slice, huge_picture, huge_archive])
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, monkeypatch, write):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # its buffers grow with the number of cores
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP, *write(tmp_path), "--out", tmp_path / "out.nrrd"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert "limit" in done.stderr or "unpacks to over" in done.stderr


def test_every_command_has_a_benchmark():
    found = pkgutil.walk_packages(commands.__path__, f"{commands.__name__}.")
    names = [" ".join(module.name.split(".")[3:]) for module in found if not module.ispkg]
    assert len(names) > 10
    assert [name for name in names if not any(row.startswith(name) for row in COMMANDS)] == []
