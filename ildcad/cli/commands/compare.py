"""``ildcad compare``."""

import argparse
import math
from dataclasses import replace
from pathlib import Path

from ildcad.cli.cohorts import add_workers, show_outcomes, workers
from ildcad.cli.options import Commands, add_dicom, add_output, add_series
from ildcad.cli.terminal import progress_bar
from ildcad.errors import InputError
from ildcad.progression.settings import LEVELS, PRESETS, REGISTRATIONS, STRATEGIES, CompareSettings


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser(
        "compare",
        help="tell regression, stable disease or progression from two chest CTs",
        description="Compare two chest CT scans, or two single sections, of one patient.",
    )
    parser.add_argument("baseline", type=Path, metavar="BASELINE", help="the earlier scan, or a CSV manifest of pairs")
    parser.add_argument("followup", type=Path, nargs="?", metavar="FOLLOWUP", help="the later scan")
    add_output(parser, "DIR", "the folder for result.json, report.pdf, change.nrrd and the masks of disease")
    parser.add_argument("--model", type=Path, help="a model from `ildcad train progression`")
    parser.add_argument("--preset", choices=PRESETS, default="default", help="paper: strategy II after a B-spline")
    parser.add_argument("--strategy", choices=STRATEGIES, help="how sections are called; overrides the preset")
    parser.add_argument("--registration", choices=REGISTRATIONS, help="overrides the preset")
    parser.add_argument(
        "--lungs", type=Path, nargs=2, default=(None, None), metavar="MASK", help="the baseline's and the follow-up's"
    )
    parser.add_argument("--atlases", metavar="FILE", help="your own lung atlases, besides those shipped")
    for level in LEVELS:
        parser.add_argument(
            f"--{level}", type=_level, metavar="Z", help=f"the {level} section's z in the baseline (mm)"
        )
    add_dicom(parser)
    add_series(parser)
    add_series(parser, "--followup-series")
    parser.add_argument("--force", action="store_true", help="compare although the patients or dates do not fit")
    add_workers(parser)
    parser.set_defaults(run=run)


def _level(text: str) -> float:
    try:
        if math.isfinite(z_mm := float(text.replace(",", "."))):
            return z_mm
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a position. Write millimetres, as -112.5.")


def run(arguments: argparse.Namespace) -> int:
    from ildcad import RESEARCH_USE
    from ildcad.workflows.compare import compare_files

    preset = PRESETS[arguments.preset]
    settings = replace(
        preset,
        strategy=arguments.strategy or preset.strategy,
        registration=arguments.registration or preset.registration,
        atlases=arguments.atlases,
        levels_mm={level: z_mm for level in LEVELS if (z_mm := getattr(arguments, level)) is not None},
    )
    if arguments.followup is None:
        return _run_cohort(arguments, settings)
    with progress_bar() as progress:
        comparison = compare_files(
            arguments.baseline,
            arguments.followup,
            arguments.out,
            arguments.model,
            settings,
            series=(arguments.series, arguments.followup_series),
            lungs=tuple(arguments.lungs),
            force=arguments.force,
            overwrite=arguments.overwrite,
            progress=progress,
            dicom=arguments.dicom,
        )
    print(comparison.verdict + (" (mixed)" if comparison.overall.is_mixed else ""))
    for section in comparison.sections:
        print(f"  {section.level:8}{section.call.verdict}")
    for caution in comparison.analysis.cautions:
        print(f"Caution: {caution}")
    print(f"Results are in {arguments.out}. {RESEARCH_USE}")
    return 0


def _run_cohort(arguments: argparse.Namespace, settings: CompareSettings) -> int:
    from ildcad.io.tables import SUFFIXES
    from ildcad.workflows.compare_cohort import compare_cohort

    if arguments.baseline.suffix.lower() not in SUFFIXES:
        raise InputError("The follow-up is missing. Give two scans, or one CSV manifest of pairs.")
    if any((*arguments.lungs, arguments.series, arguments.followup_series, settings.levels_mm)):
        raise InputError(
            "Masks, series and levels belong to one pair. Name masks and series in the manifest's columns."
        )
    manifest, out = arguments.baseline, arguments.out
    with progress_bar() as progress:
        outcomes = compare_cohort(
            manifest,
            out,
            arguments.model,
            settings,
            arguments.force,
            arguments.dicom,
            workers(arguments),
            arguments.overwrite,
            progress,
        )
    return show_outcomes(outcomes, lambda result: result["verdict"] + " (mixed)" * result["mixed"], out)
