"""Random courses of disease, and random differences between two visits that are not disease."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ildcad.simulation import patterns
from ildcad.simulation.acquisition import Protocol
from ildcad.simulation.disease import DISTRIBUTIONS
from ildcad.simulation.motion import Breath
from ildcad.simulation.pairs import Course, Visit
from ildcad.simulation.patterns import Pattern

SIZES = (0, 1, 2, 0, 3, 1, 0, 2)
"""The sizes of change that a patient's pairs take in turn: stable, minor, moderate or massive."""
SLAB_SIZES = (2, 1, 2, 0, 2, 3)
EXTENTS = {0: (0.0, 0.0), 1: (0.025, 0.1), 2: (0.1, 0.4), 3: (0.55, 0.85)}
KINDS = {
    "ground glass": 0.22,
    "reticulation": 0.17,
    "honeycombing": 0.11,
    "nodules": 0.05,
    "consolidation": 0.05,
    "transplanted lesion": 0.12,
    "denser ground glass": 0.05,
    "ground glass to fibrosis": 0.13,
    "shrinkage": 0.10,
}


def random_course(size: int, transplants: Sequence[Pattern], rng: np.random.Generator) -> tuple[str, Course]:
    """The kind of change, and a course of that kind. Most start from lungs that are diseased already."""
    available = patterns.PATTERNS | {"transplanted lesion": transplants[int(rng.integers(len(transplants)))]}
    kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    while size == 3 and kind in ("shrinkage", "consolidation"):  # nobody lives with these in most of the lung
        kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    distribution = str(rng.choice(DISTRIBUTIONS, p=(0.22, 0.28, 0.25, 0.05, 0.2)))
    spread, severity = rng.uniform(*EXTENTS[size]), rng.uniform(0.1, 1)
    old_pattern = available[str(rng.choice(list(available), p=(0.3, 0.25, 0.17, 0.06, 0.04, 0.18)))]
    extent = min(rng.uniform(0.02, 0.35) * (rng.random() < 0.7), 0.95 - spread)
    patchiness = rng.uniform(0.8 if size == 1 else 0, 1.6)
    if kind in available or not size:
        if kind in available and rng.random() < 0.6:
            old_pattern = available[kind]
        new_pattern = available.get(kind, old_pattern)
        course = Course(distribution, old_pattern, extent, rng.uniform(0.1, 1), new_pattern, spread, severity)
        return kind if size else "none", replace(course, patchiness=patchiness)
    if kind == "shrinkage":
        loss, traction = rng.uniform(0.22, 0.45), 0.5 * severity
        return kind, Course(distribution, old_pattern, extent, 0.4, patterns.reticulation, spread, traction, True, loss)
    new_pattern = patterns.ground_glass if kind == "denser ground glass" else patterns.fibrosis_at_equal_density
    old_severity, severity = rng.uniform(0.3, 0.9), rng.uniform(0.3, 1)
    return kind, Course(
        distribution, patterns.ground_glass, spread + extent, old_severity, new_pattern, spread, severity, True
    )


def subtle_course(rng: np.random.Generator) -> tuple[str, Course]:
    """Change at the edge of visibility, which teaches the networks where that edge is."""
    extent = rng.uniform(0.02, 0.15) * (rng.random() < 0.4)
    old_pattern = list(patterns.PATTERNS.values())[rng.integers(3)]
    course = Course(str(rng.choice(("patchy", "focal", "basal"))), old_pattern, extent, rng.uniform(0.1, 1))
    course = replace(course, new_extent=rng.uniform(0.1, 0.3))
    kind = str(rng.choice(("shrinkage alone", "faint", "thin rind"), p=(0.32, 0.36, 0.32)))
    if kind == "shrinkage alone":
        loss = rng.uniform(0.2, 0.45)
        return kind, replace(course, new_pattern=patterns.intact, is_in_place=True, volume_loss=loss, patchiness=0.2)
    choices = (patterns.ground_glass, patterns.irregular_lines, patterns.nodules, patterns.reticulation)
    course = replace(course, new_pattern=choices[rng.choice(4, p=(0.5, 0.25, 0.15, 0.1))])
    if kind == "faint":
        return kind, replace(course, new_severity=rng.uniform(-0.03, 0.25))
    course = replace(course, distribution="subpleural", extent=0, new_extent=rng.uniform(0.07, 0.2))
    return kind, replace(course, new_severity=rng.uniform(0.3, 1), patchiness=0.3, rind_mm=0)


def random_visits(rng: np.random.Generator) -> tuple[Visit, Visit]:
    """Two in five pairs keep their protocol. One in eight ignores mass conservation, so that no model relies on it."""
    breath = float(np.clip(rng.normal(0, 0.14), -0.35, 0.35))
    conservation = 0.0 if rng.random() < 0.125 else rng.uniform(0.75, 1.25)
    protocols = [Protocol.random(rng), Protocol.random(rng)]
    if rng.random() < 0.4:
        protocols[1] = protocols[0]
    first, second = (
        Visit(
            Breath(np.exp(share - 0.03), rng.uniform(0.4, 1.2) + 8 * abs(share), rng.uniform(0, 0.6), 5),
            protocol,
            conservation,
            perfusion=rng.uniform(0.01, 0.06),
            dependent_density=rng.uniform(0, 0.12) + rng.uniform(0, 2.5) * max(-share, 0),
        )
        for share, protocol in zip((-breath / 2, breath / 2), protocols, strict=True)
    )
    return first, second
