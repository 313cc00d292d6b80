"""Make the shipped lung atlases.

python -m training.lung_atlases DATA WORK
"""

import argparse
from pathlib import Path

from ildcad.ct.atlases import SHIPPED_ATLASES, write_atlases
from ildcad.io.ct import read_ct
from ildcad.workflows.train_atlas import atlas_of
from training.scans import training_folders

PATIENTS = ("LIDC-IDRI-0001", "LIDC-IDRI-0002", "LIDC-IDRI-0003", "LIDC-IDRI-0005", "LIDC-IDRI-0006")
"""Five, as in the paper. LIDC-IDRI-0009 and the COVID-CT-MD scans stay out, to measure the atlases on."""

CARD = f"""# Lung atlases

Five adult chests at full inspiration, reduced to lung labels and rib density in 5 mm voxels. They complete a lung
that the rule-based segmentation loses to dense disease.

- **Made from:** {", ".join(PATIENTS)}. The labels are model-labelled, by the rule-based segmentation.
- **Credit:** Data From LIDC-IDRI, S. G. Armato III and others (2015), The Cancer Imaging Archive,
  doi:10.7937/K9/TCIA.2015.LO9QL9SX, CC BY 3.0. The National Cancer Institute and the Foundation for the National
  Institutes of Health helped to create that database.
- **Limits:** no child, no fibrosis, no chest deformity and no resection is among them. Add your own with
  `ildcad train atlas`. Measured figures are in docs/ct.md.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    folders = training_folders(arguments.data, arguments.work, shippable=True)
    write_atlases([atlas_of(read_ct(folders[patient])) for patient in PATIENTS], CARD, SHIPPED_ATLASES)


if __name__ == "__main__":
    main()
