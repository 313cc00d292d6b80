"""``ildcad evaluate radiograph``."""

import argparse
from pathlib import Path

from ildcad.cli.cohorts import add_cache, add_seed, add_workers, whole_number, workers
from ildcad.cli.findings import add_tested_model, show_ending
from ildcad.cli.options import Commands, add_output
from ildcad.cli.terminal import progress_bar
from ildcad.report.numbers import with_interval

CLASSIFIERS = ("lda", "qda", "knn", "svm")


def add_parser(commands: Commands) -> None:
    summary = "cross-validate detection on outlined radiographs, as in the 2007 paper"
    parser = commands.add_parser("radiograph", help=summary, description=summary)
    parser.add_argument("manifest", type=Path, metavar="MANIFEST", help="a CSV table: image, patient, lesion_mask")
    add_output(parser, "DIR", "gets report.pdf, result.json, and each table and plot")
    parser.add_argument("--ratings", type=Path, help="a reader study's folder or ratings.csv, to compare with the CAD")
    parser.add_argument(
        "--preset",
        choices=("paper", "default"),
        help="the paper's 126 features (unless --shipped), or those of the shipped network, which has seen NIH images",
    )
    parser.add_argument(
        "--classifiers", nargs="+", choices=CLASSIFIERS, default=CLASSIFIERS, help="the first is the CAD (default: all)"
    )
    parser.add_argument("--folds", type=whole_number(2), default=4, metavar="N", help="default: %(default)s")
    add_tested_model(parser)
    add_seed(parser, "for the folds, the training samples and the bootstrap")
    add_workers(parser)
    add_cache(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ildcad.radiograph.model import PRESETS
    from ildcad.workflows.evaluate_radiograph import EvaluationSettings, evaluate_radiograph

    model = PRESETS[arguments.preset or "default"] if arguments.shipped else arguments.model
    settings = EvaluationSettings(
        arguments.preset or "paper", tuple(arguments.classifiers), arguments.folds, arguments.seed
    )
    with progress_bar() as progress:
        result = evaluate_radiograph(
            arguments.manifest,
            arguments.out,
            settings,
            arguments.ratings,
            model,
            workers(arguments),
            arguments.cache,
            arguments.overwrite,
            progress,
        )
    cohort = result["cohort"]
    print(f"{cohort['images']} radiographs of {cohort['patients']} patients, {cohort['from_cache']} from the cache.")
    print("Area under the ROC curve, with its 95% interval:")
    for name, regions in (*result["regions"].items(), *result["readers"].items()):
        levels = {"regions": regions["all_regions"]["all"]}
        if regions is result["regions"].get(name):
            levels |= {"pixels": result["pixels"][name]["all"], "images": result["images"][name]}
        print(
            f"  {name}: "
            + ", ".join(f"{level} {with_interval(own['auc'], own['interval'], 3)}" for level, own in levels.items())
        )
    return show_ending(result, arguments.out)
