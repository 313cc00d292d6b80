"""Copy the images that the data folder's ``more.csv`` files list out of local clones of their repositories.

    python -m training.gather DATA CLONES WORK

``CLONES`` holds a clone of each repository, in a folder named ``OWNER+NAME``. No unlisted file is read.
"""

import argparse
import subprocess
from pathlib import Path

from ildcad.io.tables import Row, read_table

COLUMNS = ("repo", "commit", "path")


def git(clones: Path, row: Row, *arguments: str) -> bytes:
    clone = next((clones / row.text("repo").replace("/", "+")).rglob("HEAD")).parent
    return subprocess.run(["git", "--git-dir", str(clone), *arguments], capture_output=True, check=True).stdout


def copy(clones: Path, row: Row, name: str, target: Path) -> None:
    if target.exists():
        return
    try:
        content = git(clones, row, "cat-file", "blob", f"{row.text('commit')}:{name}")
    except subprocess.CalledProcessError:
        print(f"not in the clone: {row.text('repo')} {name}")
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "clones", "work"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    for row in read_table(arguments.data / "ct/more.csv", COLUMNS):
        folder = arguments.work / "ct" / row.text("patient").replace(" ", "-")
        listing = git(arguments.clones, row, "ls-tree", "-z", "--name-only", row.text("commit"), row.text("path") + "/")
        for name in filter(None, listing.decode().split("\0")):
            copy(arguments.clones, row, name, folder / Path(name).name)
    for table, images in (("more.csv", "radiographs"), ("more-lung-masks.csv", "lung-masks")):
        for row in read_table(arguments.data / "radiographs" / table, COLUMNS):
            copy(arguments.clones, row, row.text("path"), arguments.work / images / row.text("image"))


if __name__ == "__main__":
    main()
