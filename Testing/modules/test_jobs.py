import errno
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import slicer.packaging

from ildslicer import dependencies
from ildslicer import runner as runner_module
from ildslicer.job_bar import JobBar
from ildslicer.runner import runner
from ildslicer.worker import transfer
from ildslicer.worker.snapshot import Voxels
from Testing.modules import probe_jobs


@pytest.fixture
def jobs(user):
    bar = JobBar(lambda: None)
    bar.widget.show()
    yield bar
    bar.cancel()
    bar.widget.hide()
    user.app.window.activateWindow()


def result_of(user, jobs, function, *arguments):
    results = []
    jobs.run(function, *arguments, on_done=results.append)
    user.wait_until(lambda: not jobs.is_busy)
    return results[0] if results else None


def start(user, jobs, function, **options):
    jobs.run(function, on_done=pytest.fail, **options)
    user.wait_until(lambda: jobs.bar.format == "Working")


def is_alive(process_id):
    try:
        os.kill(process_id, 0)
        return Path(f"/proc/{process_id}/stat").read_text().split()[2] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False


def test_jobs_run_in_one_other_process_that_survives_a_cancel(user, jobs):
    worker = result_of(user, jobs, probe_jobs.process_id)
    assert worker != os.getpid()
    assert (jobs.bar.value, jobs.bar.format) == (50, "Half way")
    start(user, jobs, probe_jobs.report_forever)
    user.click(jobs.cancel_button)
    assert not jobs.is_busy
    assert result_of(user, jobs, probe_jobs.process_id) == worker


def test_a_job_that_ignores_cancel_is_ended_with_its_process(user, jobs, monkeypatch):
    monkeypatch.setattr(runner_module, "CANCEL_GRACE_MS", 10)
    worker = result_of(user, jobs, probe_jobs.process_id)
    start(user, jobs, probe_jobs.hang)
    user.click(jobs.cancel_button)
    assert result_of(user, jobs, probe_jobs.process_id) not in (worker, None)
    user.wait_until(lambda: not is_alive(worker), seconds=20)


def test_a_refusal_is_shown_as_plain_text(user, jobs):
    assert result_of(user, jobs, probe_jobs.refuse) is None
    assert jobs.message.text == "This is a <b>lateral</b> view. Use a frontal one."
    assert jobs.message.textFormat == jobs.message.real.textFormat().PlainText.value


def test_a_crash_is_explained_and_the_next_job_works(user, jobs):
    result_of(user, jobs, probe_jobs.crash)
    assert "stopped unexpectedly" in jobs.message.text
    assert result_of(user, jobs, probe_jobs.echo, "Müller") == "Müller"
    assert not jobs.message.visible


def test_a_missing_interpreter_is_explained(user, jobs, monkeypatch):
    runner().stop()
    monkeypatch.setenv("PATH", "")
    result_of(user, jobs, probe_jobs.echo, 1)
    assert "could not be started" in jobs.message.text


def test_only_the_last_of_the_waiting_calls_runs(user, jobs):
    results = []
    user.wait_until(lambda: runner().is_idle)
    for value in range(5):
        jobs.run(probe_jobs.echo, value, on_done=results.append)
    user.wait_until(lambda: not jobs.is_busy)
    assert results == [0, 4]


@pytest.mark.parametrize("system", ["posix", "nt"])
def test_images_and_arrays_travel_unchanged_and_writable(tmp_path, monkeypatch, system):
    monkeypatch.setattr(transfer, "os", SimpleNamespace(name=system))
    array = np.arange(105, dtype=np.int16).reshape(3, 5, 7)
    image = sitk.GetImageFromArray(array)
    image.SetOrigin((1, 2, 3))
    transfer.write_value([array, array.T, array[:0], image, Voxels.of(image)], file := tmp_path / "value")
    same, turned, empty, same_image, voxels = transfer.read_value(file)
    transfer.write_value(None, file)
    assert np.array_equal(same, array) and np.array_equal(turned, array.T) and not empty.size
    assert np.array_equal(sitk.GetArrayFromImage(same_image), array) and np.array_equal(voxels.array, array)
    assert same_image.GetOrigin() == voxels.grid.origin == (1, 2, 3)
    assert same.flags.writeable


def test_a_shared_argument_is_written_once_and_deleted_when_forgotten(user, jobs):
    first = runner().share("slot", 1, lambda: "one")
    assert runner().share("slot", 1, pytest.fail) == first
    assert result_of(user, jobs, probe_jobs.load, first) == "one"
    runner().forget()
    user.wait_until(lambda: runner().is_idle)
    assert not list(first.file.parent.iterdir())


def test_a_full_disk_is_explained_and_the_next_job_works(user, jobs, monkeypatch):
    def refuse(value, file):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(runner_module, "write_value", refuse)
        lost = runner().share("slot", 2, lambda: "two")
    assert result_of(user, jobs, probe_jobs.load, lost) is None
    assert "space" in jobs.message.text
    assert result_of(user, jobs, probe_jobs.load, runner().share("slot", 2, lambda: "two")) == "two"


def test_packages_are_installed_only_with_consent_and_bundled_ones_are_pinned(user, jobs, monkeypatch):
    monkeypatch.setattr(dependencies, "_satisfied", [])
    monkeypatch.setattr(slicer.packaging, "missing", {"numba", "SimpleITK"})
    user.answers += [False, True]
    assert result_of(user, jobs, probe_jobs.echo, 1) is None
    assert "agree to install" in jobs.message.text
    assert not slicer.packaging.installed
    assert result_of(user, jobs, probe_jobs.echo, 1) == 1
    names, constraints = slicer.packaging.installed.pop()
    assert names == ["numba"]
    assert {"numpy", "scipy", "simpleitk", "vtk"} <= {line.split("==")[0] for line in constraints.split()}
