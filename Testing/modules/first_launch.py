"""``python first_launch.py FOLDER...`` starts the host on these module folders, as a fresh Slicer would.

The packages that Slicer does not bundle are hidden from this process, and only its worker can import them.
"""

import importlib.util
import sys
from pathlib import Path

UNBUNDLED = ("numba", "llvmlite", "sklearn", "onnxruntime", "matplotlib", "joblib", "tqdm", "dask", "distributed")
HEAVY = {"SimpleITK", "scipy", "pydicom", "PIL", "highdicom"}

sys.modules.update(dict.fromkeys(UNBUNDLED))
sys.meta_path = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
sys.path = [folder for folder in sys.path if not Path(folder, "ildslicer").is_dir()]
sys.modules["Testing"] = importlib.util.module_from_spec(
    importlib.machinery.ModuleSpec("Testing", None, is_package=True)
)
sys.modules["Testing"].__path__ = [str(Path(__file__).parents[1])]

import slicer  # noqa: E402

from Testing.slicerhost import faults  # noqa: E402
from Testing.slicerhost.application import start  # noqa: E402

has_window = "--no-main-window" not in sys.argv
app = start([Path(folder) for folder in sys.argv[1:] if Path(folder).is_dir()], main_window=has_window)
faults.watch()
assert not HEAVY & set(sys.modules), f"Slicer's start would import {HEAVY & set(sys.modules)}"
for name, self_test in slicer.selfTests.items():
    module = slicer.util.getModule(name)
    assert module.categories == ("Chest Imaging",) and module.title and module.helpText and not module.icon.isNull()
    widget = slicer.util.getModuleWidget(name)
    if has_window:
        slicer.util.selectModule(name)
        self_test()
    assert not (found := faults.take()), found
    print(name, Path(sys.modules["ildcad"].__file__).parents[1])
