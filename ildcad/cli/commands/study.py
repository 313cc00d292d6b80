"""``ildcad study``."""

import argparse
from pathlib import Path

from ildcad.cli.cohorts import add_cache, add_seed, add_workers, show_failures, workers
from ildcad.cli.options import Commands, add_output
from ildcad.cli.terminal import progress_bar

KINDS = {
    "radiograph": "eight regions of each radiograph, graded 1 to 5",
    "reference": "pairs of CT sections on seven points, with the baseline known",
    "blinded": "pairs of CT sections in three classes, with the sides drawn by lot",
}


def add_parser(commands: Commands) -> None:
    summary = "prepare a reader study for Slicer, or see how far it is"
    actions = commands.add_parser("study", help=summary, description=summary).add_subparsers(
        metavar="ACTION", required=True
    )
    for kind, description in KINDS.items():
        parser = actions.add_parser(kind, help=description, description=f"Prepare a study of {description}.")
        parser.add_argument("manifest", type=Path, metavar="MANIFEST", help="a CSV table of the cases")
        add_output(parser, "DIR", "the study's folder, which readers open in Slicer")
        add_seed(parser, "for each reader's order and sides")
        add_workers(parser)
        parser.set_defaults(run=create, kind=kind, second_read=False, model=None, force=False, cache=None)
        if kind != "reference":
            parser.add_argument("--second-read", action="store_true", help="add a read with the CAD shown")
            parser.add_argument("--model", type=Path, help="the CAD of the second read (default: the shipped one)")
        if kind != "radiograph":
            parser.add_argument("--force", action="store_true", help="use pairs whose patients or dates do not fit")
            add_cache(parser)
    description = "show each reader's progress, and write the study's tables anew"
    parser = actions.add_parser("status", help=description, description=description)
    parser.add_argument("folder", type=Path, metavar="DIR", help="the study's folder")
    parser.set_defaults(run=status)


def create(arguments: argparse.Namespace) -> int:
    from ildcad.workflows.create_study import StudySettings, create_study
    from ildcad.workflows.pair_sections import Preparation

    preparation = Preparation(force=arguments.force)
    settings = StudySettings(arguments.kind, arguments.seed, arguments.second_read, arguments.model, preparation)
    with progress_bar() as progress:
        study, failures = create_study(
            arguments.manifest,
            arguments.out,
            settings,
            workers(arguments),
            arguments.cache,
            arguments.overwrite,
            progress,
        )
    module = "ILD Radiograph CAD" if study.kind == "radiograph" else "ILD Progression"
    print(f"{len(study.items)} cases are ready. Open {arguments.out} under Reader study in Slicer's {module} module.")
    return show_failures(failures)


def status(arguments: argparse.Namespace) -> None:
    from ildcad.evaluation.study import RATINGS, open_study
    from ildcad.evaluation.study_tables import progress_lines, write_study_tables

    study = open_study(arguments.folder)
    print(f"{len(study.items)} cases: {KINDS[study.kind]}.")
    for line in progress_lines(study, write_study_tables(study)):
        print(f"  {line}")
    print(f"The ratings are in {arguments.folder / RATINGS}.")
