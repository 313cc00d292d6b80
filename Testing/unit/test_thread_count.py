"""The number of threads changes no result. The other tests may run on only one."""

import numpy as np
import pytest
import SimpleITK as sitk

from Testing.inputs import radiographs, scans
from Testing.unit.command_line import ildcad
from Testing.unit.ct_files import array, ct_slices, save
from Testing.unit.radiograph_files import write_dicom


@pytest.fixture
def assert_threads_agree(tmp_path, monkeypatch):
    def check(*command):
        for threads in "13":
            monkeypatch.setenv("ILDCAD_THREADS", threads)
            assert ildcad(*command, "--out", tmp_path / threads) == 0
        images = [file.relative_to(tmp_path / "1") for file in (tmp_path / "1").rglob("*.nrrd")]
        assert images
        for image in images:
            one, three = (array(sitk.ReadImage(tmp_path / threads / image)) for threads in "13")
            np.testing.assert_allclose(three, one, atol=1e-5, err_msg=str(image))

    return check


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_detect(tmp_path, assert_threads_agree, preset):
    assert_threads_agree("detect", write_dicom(tmp_path / "chest.dcm", radiographs.clean_pixels()), "--preset", preset)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_compare(tmp_path, assert_threads_agree, preset):
    pair = [save(tmp_path / name, ct_slices(getattr(scans.pair(), name))) for name in ("baseline", "followup")]
    assert_threads_agree("compare", *pair, "--preset", preset)


def test_transfer(tmp_path, assert_threads_agree):
    ct, film, lesions = files = [tmp_path / f"{name}.nrrd" for name in ("ct", "radiograph", "ct_lesions")]
    for file in files:
        sitk.WriteImage(getattr(radiographs.patient(), file.stem), file)
    assert_threads_agree("transfer", ct, film, "--lesions", lesions)
