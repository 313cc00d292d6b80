"""Running, killing and resuming a cohort, in processes and on a real Dask cluster."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from ildcad.cohort import provenance
from ildcad.cohort.cache import cached
from ildcad.cohort.inputs import stamp
from ildcad.cohort.naming import file_name, folder_names
from ildcad.cohort.runner import Failure, Workers, attempt, run_cases
from ildcad.errors import InputError
from Testing.unit.cohort_work import run
from Testing.unit.study_cohorts import read_csv

ROOT = Path(__file__).parents[2]


def sources(folder, **texts):
    folder.mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(text)
    return [folder / f"{name}.txt" for name in texts]


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def worker_of(source):
    marker = source.with_suffix(".pid")
    return psutil.Process(int(wait_for(lambda: marker.exists() and marker.read_text())))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a scheduler with two workers, all separate processes on loopback."""
    folder = tmp_path_factory.mktemp("dask")
    file, environment = folder / "scheduler.json", os.environ | {"PYTHONPATH": str(ROOT)}
    shared = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * 2]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command, *shared], cwd=folder, env=environment)
        for command in commands
    ]
    try:
        from distributed import Client

        with Client(scheduler_file=str(file), timeout=120) as client:
            client.wait_for_workers(2, 120)
            address = client.scheduler.address
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failed_case_is_listed_and_the_rest_go_on(tmp_path, jobs):
    outcomes = run(sources(tmp_path, a="=1+1", b="bad", c="bug", d="fine"), tmp_path / "out", workers=Workers(jobs))
    assert statuses(outcomes) == ["new", "failed", "failed", "new"]
    rows = read_csv(tmp_path / "out/summary.csv")
    assert [row["text"] for row in rows] == ["'=1+1", "", "", "fine"]
    assert rows[1]["error"] == "This is no chest." and "KeyError" in rows[2]["error"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir() if path.is_dir()) == ["a", "d"]


def test_a_process_that_dies_costs_only_its_own_case(tmp_path):
    files = sources(tmp_path, a="crash once", b="crash always", c="fine", d="fine")
    outcomes = run(files, tmp_path / "out", workers=Workers(2))
    assert statuses(outcomes) == ["new", "failed", "new", "new"] and "lost twice" in outcomes[1].reason
    assert not list((tmp_path / "out").glob(".partial*"))


def test_a_killed_run_leaves_no_process_and_no_half_result_and_resumes(tmp_path):
    files, out = sources(tmp_path, a="fine", b="hang once", c="hang once", d="fine"), tmp_path / "out"
    with subprocess.Popen([sys.executable, "-m", "Testing.unit.cohort_work", out, *files], cwd=ROOT) as process:
        try:
            workers = [worker_of(files[1]), worker_of(files[2])]
        finally:
            process.kill()
    wait_for(lambda: all(map(has_ended, workers)))
    assert [path.name for path in out.glob("[!.]*")] == ["a"]
    assert statuses(run(files, out)) == ["kept", "new", "new", "new"]
    assert not list(out.glob(".partial*"))


def test_cancelling_ends_the_processes(tmp_path):
    files = sources(tmp_path, a="hang once", b="hang once")
    workers = []

    def cancel(fraction, step):
        workers.extend(map(worker_of, files))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(files, tmp_path / "out", workers=Workers(2), progress=cancel)
    assert all(map(has_ended, workers))


def test_a_cluster_shares_the_work_and_survives_the_loss_of_a_worker(tmp_path, cluster):
    files = sources(tmp_path, bad="bad", **{f"case{number}": str(number) for number in range(12)})
    outcomes = run(files, tmp_path / "out", workers=Workers(scheduler=cluster))
    assert [outcome.result for outcome in outcomes] == [None] + [{"text": str(n), "cautions": []} for n in range(12)]
    assert len({worker_of(file).pid for file in files} - {os.getpid()}) == 2
    files += sources(tmp_path, fatal="crash once")
    assert statuses(run(files, tmp_path / "out", workers=Workers(scheduler=cluster))) == [
        "failed",
        *["kept"] * 12,
        "new",
    ]


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("ildcad.cohort.pools.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            run(
                sources(tmp_path, a="x"),
                tmp_path / "out",
                workers=Workers(scheduler=f"127.0.0.1:{deaf.getsockname()[1]}"),
            )


def test_a_worker_of_another_version_refuses():
    assert isinstance(attempt(lambda task, progress: task, 1, "0.0.0"), Failure)


def test_tasks_are_drawn_only_as_workers_fall_free():
    drawn = []
    tasks = (drawn.append(number) or number for number in range(20))
    for finished, _ in enumerate(run_cases(slice, tasks, 20, Workers(2)), 1):
        assert len(drawn) <= finished + 2


def test_only_stale_cases_are_redone(tmp_path):
    files, out = sources(tmp_path / "in", a="one", b="two", c="six"), tmp_path / "out"
    run(files, out)
    (out / "a/notes.txt").write_text("mine")
    before = files[0].stat()
    time.sleep(0.02)
    files[0].write_text("ONE")
    os.utime(files[0], ns=(before.st_atime_ns, before.st_mtime_ns))  # as a copying tool leaves it
    (out / "c/copy.txt").unlink()
    outcomes = run(files, out)
    assert [outcome.reason for outcome in outcomes] == ["an input has changed", "", "its results were incomplete"]
    assert (out / "a/copy.txt").read_text() == "ONE" and (out / "a/notes.txt").exists()
    assert statuses(run(files, out, {"model": "other"})) == ["redone"] * 3


def test_a_cohort_that_moves_with_its_results_stays_finished(tmp_path):
    run(sources(tmp_path / "here", a="one"), tmp_path / "here/out")
    (tmp_path / "here").rename(tmp_path / "there")
    assert statuses(run([tmp_path / "there/a.txt"], tmp_path / "there/out")) == ["kept"]


def test_no_result_outlives_its_image_but_a_missing_image_costs_none(tmp_path):
    files, out = sources(tmp_path, a="first", b="two"), tmp_path / "out"
    run(files, out)
    files[0].write_text("bad")
    files[1].unlink()
    changed, missing = run(files, out)
    assert "were removed" in changed.reason and not (out / "a/result.json").exists()
    assert "does not exist" in missing.reason and (out / "b/result.json").exists()


def test_nothing_foreign_is_replaced_unasked(tmp_path):
    first, second, out = sources(tmp_path / "x", a="one", b="two"), sources(tmp_path / "y", a="other"), tmp_path / "out"
    run(first, out)
    assert "another input" in run(second, out)[0].reason
    (out / "b/copy.txt").write_text("corrected by hand")
    assert "not as ildcad wrote it" in run(first[1:], out, {"model": "other"})[0].reason
    sources(out / "c", mine="mine")
    assert "already exists" in run(sources(tmp_path / "x", c="new"), out)[0].reason
    assert [(out / name / "copy.txt").read_text() for name in "ab"] == ["one", "corrected by hand"]
    with (out / "summary.csv").open("a") as table:
        table.write("my own row\n")
    with pytest.raises(InputError, match=r"summary\.csv already exists"):
        run(first, out)
    assert run(second, out, overwrite=True)[0].result["text"] == "other"


def test_the_summary_keeps_the_cases_of_earlier_runs(tmp_path):
    for file in sources(tmp_path, a="one", b="two"):
        run([file], tmp_path / "out")
    assert {row["case"]: row["text"] for row in read_csv(tmp_path / "out/summary.csv")} == {"a": "one", "b": "two"}


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_a_redo_that_is_cut_short_mixes_no_old_file_with_a_new_result(tmp_path, monkeypatch, moves):
    files, out = sources(tmp_path, a="old"), tmp_path / "out"
    run(files, out)
    files[0].write_text("newer")
    done, replace = [], Path.replace

    def cut_short(source, target):
        if target.parent == out / "a" and len(done) == moves:
            raise KeyboardInterrupt
        done.extend([target] * (target.parent == out / "a"))
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", cut_short)
        run(files, out)
    assert not (out / "a" / provenance.RESULT).exists() and not (out / "summary.csv").exists()
    assert run(files, out)[0].result["text"] == json.loads((out / "a/result.json").read_text())["text"] == "newer"


def test_inputs_with_one_stem_keep_their_folders_as_the_cohort_grows(tmp_path):
    files = [sources(tmp_path / folder, chest=folder)[0] for folder in "abc"]
    assert [outcome.case for outcome in run(files[1:], tmp_path / "out")] == ["chest-1", "chest-2"]
    assert [(each.case, each.status) for each in run(files, tmp_path / "out")] == [
        ("chest-3", "new"),
        ("chest-1", "kept"),
        ("chest-2", "kept"),
    ]


def test_folder_names_are_safe_and_distinct():
    assert list(map(file_name, ["../up", "a:b", "NUL", "", "summary.csv"])) == [
        "_._up",
        "a_b",
        "_NUL",
        "_",
        "_summary.csv",
    ]
    assert folder_names(["x", "X", "x-1"], [[]] * 3, []) == ["x-2", "X-3", "x-1"]


def test_a_detached_header_counts_with_its_data(tmp_path):
    (tmp_path / "scan.mhd").write_text("NDims = 3\nElementDataFile = voxels.raw\n")
    (tmp_path / "voxels.raw").write_text("1")
    before = stamp([tmp_path / "scan.mhd"])
    (tmp_path / "voxels.raw").write_text("22")
    assert stamp([tmp_path / "scan.mhd"]) != before


def test_the_cache_goes_by_content_and_settings_and_mends_itself(tmp_path):
    [file] = sources(tmp_path, a="one")

    def ask(path, settings=1):
        return cached(tmp_path / "cache", [path], settings, lambda: {"text": path.read_text()})

    entry, was_there = ask(file)
    assert not was_there and ask(Path(shutil.copy(file, tmp_path / "renamed.txt"))) == (entry, True)
    assert not ask(file, settings=2)[1]
    entry.write_bytes(entry.read_bytes()[:40])
    assert ask(file) == (entry, False)
    file.write_text("other")
    assert np.load(ask(file)[0])["text"] == "other"
