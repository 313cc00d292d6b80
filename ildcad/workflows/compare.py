"""Two chest CTs in, a verdict out."""

from pathlib import Path

from ildcad.io.ct import Scan
from ildcad.io.identity import refuse_mismatched
from ildcad.io.images import stem, write_image
from ildcad.io.output import refuse_existing, result_folder, write_json
from ildcad.progress import Progress, part, silent
from ildcad.progression.alignment import align
from ildcad.progression.comparison import Comparison, compare
from ildcad.progression.model import ProgressionModel, load_model
from ildcad.progression.settings import CompareSettings
from ildcad.threads import map_threads, one_blas_thread
from ildcad.workflows.register import Masks, read_pair


@one_blas_thread()
def compare_scans(
    baseline: Scan,
    followup: Scan,
    model: ProgressionModel | None = None,
    settings: CompareSettings | None = None,
    lungs: Masks = (None, None),
    force: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Find the lungs, align the scans and compare them. ``lungs`` holds any mask that replaces an automatic one."""
    settings, model = settings or CompareSettings(), model or load_model()
    if not force:
        refuse_mismatched(baseline.identity, followup.identity)
    pair = align(baseline, followup, lungs, settings, part(progress, 0, 0.65))
    return compare(pair, model, settings, part(progress, 0.65, 1))


def compare_files(
    baseline: Path,
    followup: Path,
    out: Path,
    model: Path | None = None,
    settings: CompareSettings | None = None,
    series: tuple[str | None, str | None] = (None, None),
    lungs: tuple[Path | None, Path | None] = (None, None),
    force: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
    dicom: bool = False,
) -> Comparison:
    """Compare two files or folders and save the result. ``dicom`` adds objects for the scans' own studies."""
    refuse_existing(out, overwrite)
    if dicom:
        from ildcad.export.source import require_dicom

        require_dicom(baseline)
        require_dicom(followup)
    loaded = load_model(model)
    progress(0, "Reading the scans")
    first, second, masks = read_pair((baseline, followup), series, lungs)
    comparison = compare_scans(first, second, loaded, settings, masks, force, part(progress, 0.15, 0.8))
    progress(0.8, "Writing the report")
    with result_folder(out) as folder:
        save_comparison(comparison, folder, (stem(baseline), stem(followup)))
        if dicom:
            from ildcad.export.progression import export_comparison

            export_comparison(comparison, baseline, followup, folder / "dicom", series)
    return comparison


def save_comparison(
    comparison: Comparison, out: Path, names: tuple[str, str] = ("", ""), overwrite: bool = False
) -> None:
    """Write ``result.json``, ``report.pdf``, ``change.nrrd`` and each scan's mask of disease.

    ``names`` label the two scans in the report.
    """
    refuse_existing(out, overwrite)
    baseline, followup = comparison.pair.scans
    extents, summary = comparison.analysis.extents, comparison.summary()

    with result_folder(out) as folder:

        def report() -> None:
            from ildcad.report.progression import write_report

            write_report(comparison, summary, names, folder / "report.pdf")

        def images() -> None:
            write_image(baseline.on_input_grid(comparison.change_map()), folder / "change.nrrd")
            write_image(baseline.on_input_grid(extents[0], labels=True), folder / "baseline-extent.nrrd")
            write_image(followup.on_input_grid(extents[1], labels=True), folder / "followup-extent.nrrd")

        map_threads(lambda write: write(), (report, images))
        write_json(summary, folder / "result.json")
