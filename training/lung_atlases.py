"""Make the shipped lung atlases.

python -m training.lung_atlases DATA WORK
"""

from ildcad.ct.atlases import SHIPPED_ATLASES, write_atlases
from ildcad.io.ct import read_ct
from ildcad.workflows.train_atlas import atlas_of
from training.arguments import folders
from training.cards import card
from training.scans import training_folders

PATIENTS = ("LIDC-IDRI-0001", "LIDC-IDRI-0002", "LIDC-IDRI-0003", "LIDC-IDRI-0005", "LIDC-IDRI-0006")
"""Five, as in the paper. LIDC-IDRI-0009 and the COVID-CT-MD scans stay out, to measure the atlases on."""


def main() -> None:
    data, work = folders(__doc__)
    scans = training_folders(data, work, shippable=True)
    write_atlases([atlas_of(read_ct(scans[patient])) for patient in PATIENTS], card(SHIPPED_ATLASES), SHIPPED_ATLASES)


if __name__ == "__main__":
    main()
