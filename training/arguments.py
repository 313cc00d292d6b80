"""What every recipe is told."""

import argparse
from pathlib import Path


def folders(description: str) -> tuple[Path, Path]:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("work", type=Path, help="the folder that training.gather filled")
    arguments = parser.parse_args()
    return arguments.data, arguments.work
