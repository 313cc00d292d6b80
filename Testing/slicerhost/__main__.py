"""``python -m Testing.slicerhost [FILE...]`` opens the modules in a window."""

import argparse
import sys
from pathlib import Path

from Testing.slicerhost import module_folders
from Testing.slicerhost.application import start

parser = argparse.ArgumentParser(description="Try the SlicerILD modules without desktop Slicer.")
parser.add_argument("files", nargs="*", type=Path, help="images, DICOM folders or a scene to open")
parser.add_argument("--module", default="ILDRadiographCAD", choices=[folder.name for folder in module_folders()])
arguments = parser.parse_args()

app = start(module_folders(), interactive=True)
for file in arguments.files:
    app.window.open_path(file)
app.window.moduleSelector().selectModule(arguments.module)
sys.exit(app.exec())
