"""Run the benchmarks beside their peers, and print their tables as Markdown.

    python -m Testing.benchmarks [NAME...]

They need the data folder (``ILDCAD_DATA``), Debian's elastix, and a machine that is doing nothing else.
"""

import argparse
import os
import shutil
import subprocess
import sys

from Testing.benchmarks.inputs import KEPT_INPUTS, input_folder
from Testing.benchmarks.timing import DATA

BENCHMARKS = ("radiograph", "serial_ct", "cohorts", "overhead", "commands", "buttons", "transfer", "ct_accuracy")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)} (default: all)")
names = parser.parse_args().names or BENCHMARKS
if unknown := set(names) - set(BENCHMARKS):
    parser.error(f"there is no benchmark {unknown.pop()}")
if not DATA.is_dir():
    parser.error("set ILDCAD_DATA to the folder of real images")
if "serial_ct" in names and not shutil.which("elastix"):
    parser.error("serial_ct needs elastix: sudo apt-get install elastix")
statuses = []
with input_folder() as inputs:
    os.environ[KEPT_INPUTS] = str(inputs)
    for name in names:
        print(f"## {name}\n", flush=True)
        statuses.append(subprocess.call([sys.executable, "-m", f"Testing.benchmarks.{name}"]))
sys.exit(any(statuses))
