"""Models, cases, studies and archives from strangers run nothing, and reach nothing outside their folder."""

import json
import stat
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from ildcad.io.dicom import dicom_files
from ildcad.io.models import read_model, write_model
from ildcad.radiograph.model import PRESETS
from Testing.inputs.radiographs import clean_pixels, patient
from Testing.unit.command_line import ildcad
from Testing.unit.radiograph_files import write_dicom
from Testing.unit.study_cohorts import write_csv


@pytest.fixture
def chest(tmp_path):
    return write_dicom(tmp_path / "chest.dcm", clean_pixels())


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_pickle_in_a_model_is_never_run(tmp_path, chest, capsys):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "model.npz", header=np.array([Payload()]))
    assert ildcad("detect", chest, "--model", tmp_path / "model.npz", "--out", tmp_path / "out") == 1
    assert "not a model file" in capsys.readouterr().err and not (tmp_path / "ran").exists()


def field(number, content):
    """One field of a protocol buffer: a small integer, or bytes."""
    if isinstance(content, int):
        return bytes([number << 3, content])
    size = len(content)
    return bytes([number << 3 | 2, *([size] if size < 128 else [size % 128 + 128, size // 128])]) + content


def test_a_network_cannot_take_its_weights_from_another_file(tmp_path, chest, capsys, monkeypatch):
    """ONNX lets a tensor name a file, which a stranger's model could then copy into its results."""
    monkeypatch.chdir(tmp_path)
    shape = b"".join(field(1, size) for size in (1, 32, 56, 56))
    (tmp_path / "private.bin").write_bytes(np.ones((32, 56, 56), np.float32).tobytes())
    located = field(13, field(1, b"location") + field(2, b"private.bin")) + field(14, 1)
    graph = field(1, field(1, b"w") + field(2, b"out") + field(4, b"Identity")) + field(2, b"g")
    graph += field(5, shape + field(2, 1) + field(8, b"w") + located)
    for role, name in ((11, b"image"), (11, b"anatomy"), (12, b"out")):
        graph += field(role, field(1, name) + field(2, field(1, field(1, 1))))
    model, onnx = read_model(PRESETS["default"]), field(1, 8) + field(7, graph) + field(8, field(2, 17))
    write_model(replace(model, arrays={**model.arrays, "onnx": np.frombuffer(onnx, np.uint8)}), tmp_path / "model.npz")
    assert ildcad("detect", chest, "--model", "model.npz", "--out", "out") == 1
    assert "model.npz is" in capsys.readouterr().err


def test_a_zip_plants_no_file_or_link_and_leaves_nothing(tmp_path, chest):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(link, str(tmp_path))
        for name in ("link/planted", f"../../..{tmp_path}/planted", f"{tmp_path}/planted", "..\\..\\planted"):
            archive.writestr(name, chest.read_bytes())
    before = files_in(tmp_path)
    with dicom_files(tmp_path / "a.zip") as files:
        [scratch] = {file.path.parent for file in files}
        assert len(files) == 4 and not any(path.is_symlink() for path in scratch.iterdir())
    assert files_in(tmp_path) == before and not scratch.exists()


def test_a_case_writes_through_no_name_or_link_that_it_brings(tmp_path, chest):
    for name, image in (("ct", patient().ct), ("lesions", patient().ct_lesions)):
        sitk.WriteImage(image, tmp_path / f"{name}.nrrd")
    case = tmp_path / "received/case"
    assert ildcad("transfer", tmp_path / "ct.nrrd", chest, "--lesions", tmp_path / "lesions.nrrd", "--out", case) == 0
    stored = json.loads((case / "case.json").read_bytes())
    (case / "case.json").write_text(json.dumps(stored | {"lesion_mask": f"../../{stored['lesion_mask']}"}))
    (mine := tmp_path / "mine").mkdir()
    (mine / "segmentation.dcm").write_text("mine")
    for name in ("case.previous.json", ".partial-case.json", "reference.nrrd", "result.json"):
        (case / name).unlink(missing_ok=True)
        (case / name).symlink_to(mine / "segmentation.dcm")
    (case / "dicom").symlink_to(mine)

    def outside():
        return {path: content for path, content in files_in(tmp_path).items() if not path.is_relative_to(case)}

    before = outside()
    assert ildcad("transfer", case, "--dicom", "--out", case, "--overwrite") == 0
    assert outside() == before and (case / "dicom/segmentation.dcm").stat().st_size > 1000


def test_a_case_name_in_a_manifest_stays_inside_the_output(tmp_path, chest):
    manifest = write_csv(tmp_path / "cases.csv", [["case", "image"], ["../../up", chest], [tmp_path / "far", chest]])
    before = set(files_in(tmp_path))
    assert ildcad("detect", manifest, "--out", tmp_path / "a/out") == 0
    assert all(path.is_relative_to(tmp_path / "a/out") for path in set(files_in(tmp_path)) - before)


def test_a_study_names_no_picture_outside_its_folder(tmp_path, chest, capsys):
    manifest = write_csv(tmp_path / "cases.csv", [["image"], [chest]])
    assert ildcad("study", "radiograph", manifest, "--out", tmp_path / "study") == 0
    file = tmp_path / "study/study.json"
    file.write_text(file.read_text().replace('"0001"', '"../../0001"'))
    assert ildcad("study", "status", tmp_path / "study") == 1 and "damaged" in capsys.readouterr().err
