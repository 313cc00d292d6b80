"""The reference standard workflow on a generated patient."""

from pathlib import Path
from typing import Any

from ildcad.io.images import write_image
from ildcad.progress import Progress, part, silent
from ildcad.simulation.radiograph import phantom_patient
from ildcad.workflows.transfer import TransferOptions, transfer_files


def demo_reference(out: Path, progress: Progress = silent) -> dict[str, Any]:
    """Write a phantom's images into ``out``, and its case into ``out/case``. The picture is ``case/overlay.png``."""
    progress(0, "Generating a phantom's CT and radiograph")
    patient = phantom_patient()
    images = {"ct.nrrd": patient.ct, "radiograph.nrrd": patient.radiograph, "lesions.nrrd": patient.ct_lesions}
    for name, image in images.items():
        write_image(image, out / name)
    ct, radiograph, lesions = (out / name for name in images)
    return transfer_files(
        ct, radiograph, lesions, out / "case", TransferOptions(overwrite=True), part(progress, 0.5, 1)
    )
