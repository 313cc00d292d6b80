"""Simulate change on real CT, measure the method leave-one-patient-out, and fit the shipped model.

    python -m training.progression DATA WORK

``WORK`` holds the scans from ``training.gather``. Simulated pairs are kept in ``WORK/progression-pairs`` (about 12 GB),
so that an interrupted run resumes: delete that folder to simulate them again.
"""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from ildcad.ct.lungs import segment_lungs
from ildcad.errors import InputError
from ildcad.io.output import written_whole
from ildcad.progression.evidence import Evidence, gather_evidence
from ildcad.progression.model import DEFAULT_MODEL, save_model
from ildcad.progression.training import fit_model, fit_rule
from ildcad.progression.verdicts import STABLE_POINTS
from ildcad.simulation.patterns import Pattern
from training.arguments import folders
from training.cards import card
from training.progression.cases import Case, simulate_cases
from training.progression.networks import draw_examples, fit_networks
from training.progression.scenarios import SIZES, SLAB_SIZES, random_course, subtle_course
from training.progression.sources import DISEASED, Source, prepare, slab, transplants
from training.progression.validation import outcome, report
from training.scans import training_scans

PARTS = {"slab": 30, "subtle": 16, "whole": 6, "scored": 6}
"""Pairs for each patient. The method was developed on the first three parts. The last is whole chests too."""


def simulate(source: Source, number: int, part: str, turn: int, donors: Sequence[Pattern]) -> list[Case]:
    rng = np.random.default_rng([0, number, turn, 1 + list(PARTS).index(part)])
    if part in ("whole", "scored"):
        return simulate_cases(source, *random_course(SIZES[(number + turn) % len(SIZES)], donors, rng), rng)
    piece, size = slab(source, rng), SLAB_SIZES[(number + turn) % len(SLAB_SIZES)]
    try:
        scenario = subtle_course(rng) if part == "subtle" else random_course(size, donors, rng)
        return simulate_cases(piece, *scenario, rng, is_slab=True)
    except InputError:  # a sliver of one lung may not show which side it is
        return []


def simulate_all(sources: Sequence[Source], part: str, folder: Path) -> dict[str, list[Path]]:
    """Each patient's files of cases. Those that exist are kept."""
    diseased = [source for source in sources if source.patient in DISEASED]
    donors = [pattern for source in diseased for pattern in transplants(source, np.random.default_rng(0))]
    files: dict[str, list[Path]] = {}
    for turn, (number, source) in product(range(PARTS[part]), enumerate(sources)):
        path = folder / f"{source.patient}-{part}-{turn}.pickle"
        files.setdefault(source.patient, []).append(path)
        if not path.exists():
            cases = simulate(source, number, part, turn, donors)
            with written_whole(path) as scratch:
                scratch.write_bytes(pickle.dumps([(case, gather_evidence(case.halfway)) for case in cases]))
            print(path.name, flush=True)
    return files


def stored(paths: list[Path]) -> Iterator[tuple[Case, Evidence]]:
    for path in paths:
        yield from pickle.loads(path.read_bytes())


def main() -> None:
    data, work = folders(__doc__)
    scans = training_scans(data, work)
    sources = [prepare(patient, scan.image, segment_lungs(scan.image).labels) for patient, scan in scans]
    parts = {part: simulate_all(sources, part, work / "progression-pairs") for part in PARTS}
    files, rng = parts["scored"], np.random.default_rng(0)
    everything = [path for part in parts.values() for paths in part.values() for path in paths]
    examples = [each for case in stored(everything) for each in draw_examples(*case, rng)]
    outcomes = []
    for patient, paths in files.items():
        networks = fit_networks([each for each in examples if each.patient != patient])
        outcomes += [outcome(*case, networks) for case in stored(paths)]

    rated = [section for each in outcomes if not each.is_section for section in each.sections]
    model = replace(
        fit_model(rated, networks=fit_networks(examples)),
        rule=fit_rule(rated, [STABLE_POINTS]),
        trained_on=f"simulated change in the scans of {len(files)} patients, not on real progression",
        card=card(DEFAULT_MODEL, report(outcomes)),
    )
    save_model(model, DEFAULT_MODEL)
    print(model.card)


if __name__ == "__main__":
    main()
