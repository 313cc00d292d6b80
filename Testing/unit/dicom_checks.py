"""Programs that we did not write, to check DICOM objects with."""

import json
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager

import pytest


def program(name):
    if not (path := shutil.which(name) or shutil.which(name, path="/usr/sbin")):
        pytest.skip(f"needs {name}: run Testing/install-system-packages")
    return path


def errors_in(folder):
    runs = [subprocess.run([program("dciodvfy"), file], capture_output=True) for file in sorted(folder.glob("*.dcm"))]
    assert runs
    return {line for run in runs for line in run.stderr.decode("latin-1").splitlines() if line.startswith("Error")}


def items(dataset, meaning):
    found = []
    for item in dataset.get("ContentSequence", []):
        names = [code.CodeMeaning for code in item.get("ConceptNameCodeSequence", [])]
        found += [item] * (meaning in names) + items(item, meaning)
    return found


@contextmanager
def running_orthanc(folder):
    """Calls a fresh Orthanc on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"HttpPort": port, "DicomServerEnabled": False, "RemoteAccessAllowed": False}
    settings |= {"StorageDirectory": str(folder), "IndexDirectory": str(folder)}
    (folder / "orthanc.json").write_text(json.dumps(settings))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, data=None):
        with opener.open(f"http://127.0.0.1:{port}/{path}", data, timeout=60) as reply:
            return json.load(reply)

    with subprocess.Popen([program("Orthanc"), folder / "orthanc.json"], stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield call
        finally:
            server.kill()
