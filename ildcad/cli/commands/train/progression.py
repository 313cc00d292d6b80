"""``ildcad train progression``."""

import argparse
from pathlib import Path

from ildcad.cli.cohorts import add_cache, add_workers, show_failures, workers
from ildcad.cli.options import Commands, add_output
from ildcad.cli.terminal import progress_bar
from ildcad.progression.settings import DISSIMILARITIES, REGISTRATIONS, SECTION_CLASSIFIERS, TrainingSettings


def add_parser(commands: Commands) -> None:
    parser = commands.add_parser(
        "progression",
        help="from rated pairs of CT sections",
        description="Train the model that `ildcad compare` uses on your own rated pairs.",
    )
    parser.add_argument(
        "manifest", type=Path, metavar="MANIFEST", help="a CSV of patient, baseline, followup, level and rating"
    )
    add_output(parser, "MODEL", "the model file to write")
    add_training_options(parser)
    add_workers(parser)
    add_cache(parser)
    parser.set_defaults(run=run)


def add_training_options(parser: argparse.ArgumentParser) -> None:
    default = TrainingSettings()
    parser.add_argument(
        "--classifier",
        choices=SECTION_CLASSIFIERS,
        default=default.classifier,
        help="for strategy I, and the second stage of II (default: %(default)s)",
    )
    parser.add_argument(
        "--change-classifier",
        choices=SECTION_CLASSIFIERS,
        default=default.change_classifier,
        help="for the first stage of strategy II (default: %(default)s)",
    )
    parser.add_argument(
        "--dissimilarity", choices=DISSIMILARITIES, default=default.dissimilarity, help="default: %(default)s"
    )
    parser.add_argument("--registration", choices=REGISTRATIONS, default="fast", help="default: %(default)s")
    parser.add_argument("--no-pca", action="store_true", help="keep all 96 dissimilarities")
    parser.add_argument("--no-balancing", action="store_true", help="swap no pairs to balance the two directions")
    parser.add_argument("--force", action="store_true", help="use pairs although their patients or dates do not fit")


def training_settings(arguments: argparse.Namespace) -> TrainingSettings:
    return TrainingSettings(
        arguments.classifier,
        arguments.change_classifier,
        arguments.dissimilarity,
        pca_variance=None if arguments.no_pca else TrainingSettings.pca_variance,
        is_balanced=not arguments.no_balancing,
    )


def run(arguments: argparse.Namespace) -> int:
    from ildcad.workflows.pair_sections import Preparation
    from ildcad.workflows.train_progression import train_progression

    with progress_bar() as progress:
        model, failures = train_progression(
            arguments.manifest,
            arguments.out,
            training_settings(arguments),
            Preparation(arguments.registration, arguments.force),
            workers(arguments),
            arguments.cache,
            arguments.overwrite,
            progress,
        )
    print(model.card)
    print(f"The model is in {arguments.out}.")
    return show_failures(failures)
