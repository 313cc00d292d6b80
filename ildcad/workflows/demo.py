"""All three workflows on generated phantoms."""

from pathlib import Path

from ildcad.io.images import write_image
from ildcad.io.output import refuse_existing
from ildcad.progress import Progress, part, silent
from ildcad.simulation.radiograph import phantom_patient
from ildcad.workflows.compare_demo import demo_progression
from ildcad.workflows.detect import detect_file
from ildcad.workflows.transfer import TransferOptions, transfer_files


def run_demo(out: Path, overwrite: bool = False, progress: Progress = silent) -> list[str]:
    """Write the phantoms and each workflow's results. Returns a line on each, naming its picture."""
    refuse_existing(out, overwrite)
    progress(0, "Generating a chest with basal fibrosis")
    patient = phantom_patient()
    ct, radiograph, lesions = (out / f"phantom-{name}.nrrd" for name in ("ct", "radiograph", "lesions"))
    for image, path in ((patient.ct, ct), (patient.radiograph, radiograph), (patient.ct_lesions, lesions)):
        write_image(image, path)

    detection = detect_file(radiograph, out / "detect", overwrite=True, progress=part(progress, 0.2, 0.3))
    transfer_files(ct, radiograph, lesions, out / "transfer", TransferOptions(overwrite=True), part(progress, 0.3, 0.6))
    comparison = demo_progression(out / "compare", part(progress, 0.6, 1))
    return [
        f"Radiograph with basal fibrosis: score {detection.score:.2f}. See {out / 'detect/overlay.png'}",
        f"Its lesions, transferred from CT: see {out / 'transfer/overlay.png'}",
        f"Two CT scans with spreading fibrosis: {comparison.verdict}. See {out / 'compare/report.pdf'}",
    ]
