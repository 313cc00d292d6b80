"""``ildcad train radiograph``."""

import argparse
from pathlib import Path

from ildcad.cli.cohorts import add_cache, add_seed, add_workers, show_failures, workers
from ildcad.cli.options import Commands, add_output
from ildcad.cli.terminal import progress_bar


def add_parser(commands: Commands) -> None:
    summary = "train a detector on outlined radiographs"
    parser = commands.add_parser("radiograph", help=summary, description=summary)
    parser.add_argument("manifest", type=Path, metavar="MANIFEST", help="a CSV table: image, patient, lesion_mask")
    add_output(parser, "MODEL", "the model file")
    parser.add_argument(
        "--preset",
        choices=("default", "paper"),
        default="default",
        help="the shipped network's features, or the paper's 126",
    )
    parser.add_argument("--classifier", choices=("lda", "qda", "knn", "svm"), default="lda")
    parser.add_argument("--ratings", type=Path, help="a reader study, whose grades label the cases without outlines")
    add_seed(parser, "for the choice of training samples")
    add_workers(parser)
    add_cache(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ildcad.learning.fitting import ClassifierSettings
    from ildcad.radiograph.training import TrainingSettings
    from ildcad.workflows.train_radiograph import train_radiograph

    settings = TrainingSettings(arguments.preset, ClassifierSettings(arguments.classifier, seed=arguments.seed))
    with progress_bar() as progress:
        model, failures = train_radiograph(
            arguments.manifest,
            arguments.out,
            settings,
            arguments.ratings,
            workers(arguments),
            arguments.cache,
            arguments.overwrite,
            progress,
        )
    print(model.card, end="")
    return show_failures(failures)
