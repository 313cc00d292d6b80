import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import slicer

from Testing.slicerhost import CHECKOUT, module_folders

HERE = Path(__file__).parent
NAMES = [folder.name for folder in module_folders()]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built extension")
    cmake = shutil.which("cmake", path=sysconfig.get_path("scripts"))
    options = [f"-DSlicer_DIR={HERE / 'slicer_cmake'}", "-DCMAKE_MAKE_PROGRAM=true"]
    options += [
        f"-DCMAKE_{language}_COMPILER{key}"
        for language in ("C", "CXX")
        for key in (f"={cmake}", "_FORCED=ON", "_ID_RUN=ON")
    ]
    done = subprocess.run([cmake, "-S", CHECKOUT, "-B", folder, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


def launch(*arguments, cwd):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    command = [sys.executable, HERE / "first_launch.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_built_extension_passes_its_self_tests_on_first_launch(build):
    modules = build / "qt-scripted-modules"
    # Compiled loops are keyed by their source file's time, so this spares the test compiling them again.
    for cache in (CHECKOUT / "ildcad").rglob("*.nb[ic]"):
        (target := modules / cache.relative_to(CHECKOUT)).parent.mkdir(exist_ok=True)
        shutil.copy2(cache, target)
    for source in (modules / "ildcad").rglob("*.py"):
        shutil.copystat(CHECKOUT / source.relative_to(modules), source)
    assert launch(modules, cwd=build) == [f"{name} {modules}" for name in NAMES]


def test_a_checkout_loads_without_a_main_window_as_slicers_generic_tests_load_it(tmp_path):
    assert launch(*module_folders(), "--no-main-window", cwd=tmp_path) == [f"{name} {CHECKOUT}" for name in NAMES]


def test_the_extensions_pictures_are_in_the_repository(build):
    metadata = dict(line.split("=", 1) for line in (build / "extension.txt").read_text().splitlines())
    assert all(metadata.values())
    for url in f"{metadata['ICONURL']} {metadata['SCREENSHOTURLS']}".split():
        assert (CHECKOUT / url.partition("/main/")[2]).is_file()


def test_sample_data_opens_the_module_on_a_phantom(user):
    source = next(s for s in slicer.modules.sampleDataSources["SlicerILD"] if s.sampleName == "ILDPhantomSerialCT")
    source.customDownloader(source)
    module = slicer.util.getModuleWidget("ILDProgression")
    user.run(module)
    assert user.reach(module.inputs.ui.compareButton)
