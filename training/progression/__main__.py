"""Simulate change on real CT, measure the method leave-one-patient-out, and fit the shipped model.

    python -m training.progression DATA WORK

``WORK`` holds the scans from ``training.gather``. Simulated pairs are kept in ``WORK/progression-pairs`` (about 12 GB),
so that an interrupted run resumes: delete that folder to simulate them again.
"""

import argparse
import pickle
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ildcad.ct.lungs import segment_lungs
from ildcad.io.output import written_whole
from ildcad.progression.evidence import Evidence, gather_evidence
from ildcad.progression.model import DEFAULT_MODEL, save_model
from ildcad.progression.training import fit_model, fit_rule
from ildcad.progression.verdicts import STABLE_POINTS
from training.progression.cases import Case, simulate_cases
from training.progression.networks import draw_examples, fit_networks
from training.progression.scenarios import SIZES
from training.progression.sources import DISEASED, prepare, transplants
from training.progression.validation import outcome, report
from training.scans import training_scans


def simulate(data: Path, work: Path, seed: int) -> dict[str, list[Path]]:
    """Each patient's files of cases."""
    scans = training_scans(data, work)
    sources = [prepare(patient, scan.image, segment_lungs(scan.image).labels) for patient, scan in scans]
    rng = np.random.default_rng(seed)
    donors = {source.patient: transplants(source, rng) for source in sources if source.patient in DISEASED}
    files: dict[str, list[Path]] = {}
    for number, source in enumerate(sources):
        foreign = [pattern for patient, patterns in donors.items() if patient != source.patient for pattern in patterns]
        for turn, size in enumerate(SIZES):
            path = work / "progression-pairs" / f"{source.patient}-{seed}-{turn}.pickle"
            files.setdefault(source.patient, []).append(path)
            if not path.exists():
                cases = simulate_cases(source, size, foreign, np.random.default_rng([seed, number, turn]))
                with written_whole(path) as scratch:
                    scratch.write_bytes(pickle.dumps([(case, gather_evidence(case.halfway)) for case in cases]))
                print(path.name, cases[0].kind, flush=True)
    return files


def stored(paths: list[Path]) -> Iterator[tuple[Case, Evidence]]:
    for path in paths:
        yield from pickle.loads(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--out", type=Path, default=DEFAULT_MODEL)
    parser.add_argument("--seed", type=int, default=1, help="the method was developed on seed 0")
    arguments = parser.parse_args()
    files, rng = simulate(arguments.data, arguments.work, arguments.seed), np.random.default_rng(arguments.seed)
    examples = [each for paths in files.values() for case in stored(paths) for each in draw_examples(*case, rng)]
    outcomes = []
    for patient, paths in files.items():
        networks = fit_networks([each for each in examples if each.patient != patient])
        outcomes += [outcome(*case, networks) for case in stored(paths)]

    rated = [section for each in outcomes if not each.is_section for section in each.sections]
    template = Path(__file__).with_name("card.md").read_text("utf-8")
    model = replace(
        fit_model(rated, networks=fit_networks(examples)),
        rule=fit_rule(rated, [STABLE_POINTS]),
        trained_on=f"simulated change in the scans of {len(files)} patients, not on real progression",
        card=template.format(pairs=len(files) * len(SIZES), patients=len(files), figures=report(outcomes)),
    )
    save_model(model, arguments.out)
    print(model.card)


if __name__ == "__main__":
    main()
