"""``ildcad evaluate progression``."""

import argparse
from dataclasses import replace
from pathlib import Path

from ildcad.cli.cohorts import add_cache, add_seed, add_workers, workers
from ildcad.cli.commands.train.progression import add_training_options, training_settings
from ildcad.cli.findings import add_tested_model, show_ending, show_raters
from ildcad.cli.options import Commands, add_output
from ildcad.cli.terminal import progress_bar
from ildcad.progression.settings import DISSIMILARITIES, SECTION_CLASSIFIERS


def add_parser(commands: Commands) -> None:
    summary = "validate the progression strategies on rated pairs, as in the 2010 paper"
    parser = commands.add_parser("progression", help=summary, description=summary)
    parser.add_argument(
        "manifest", type=Path, metavar="MANIFEST", help="a CSV table: patient, baseline, followup, level, rating"
    )
    add_output(parser, "DIR", "gets report.pdf, result.json, and each table and plot")
    parser.add_argument("--ratings", type=Path, help="a blinded study's folder or ratings.csv, to compare with the CAD")
    add_training_options(parser)
    for option, choices in (("--try-classifiers", SECTION_CLASSIFIERS), ("--try-dissimilarities", DISSIMILARITIES)):
        parser.add_argument(option, nargs="*", choices=choices, default=choices, help="to compare (default: all)")
    add_tested_model(parser)
    add_seed(parser, "for the balancing and the bootstrap")
    add_workers(parser)
    add_cache(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ildcad.progression.model import DEFAULT_MODEL
    from ildcad.workflows.evaluate_progression import EvaluationSettings, evaluate_progression
    from ildcad.workflows.pair_sections import Preparation

    settings = EvaluationSettings(
        replace(training_settings(arguments), seed=arguments.seed),
        Preparation(arguments.registration, arguments.force),
        arguments.try_classifiers,
        arguments.try_dissimilarities,
    )
    with progress_bar() as progress:
        result = evaluate_progression(
            arguments.manifest,
            arguments.out,
            settings,
            arguments.ratings,
            DEFAULT_MODEL if arguments.shipped else arguments.model,
            workers(arguments),
            arguments.cache,
            arguments.overwrite,
            progress,
        )
    print(f"{result['cases']} section pairs of {result['patients']} patients, {result['from_cache']} from the cache.")
    show_raters(result)
    return show_ending(result, arguments.out)
