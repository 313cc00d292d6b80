"""Serial scans with a known change, made from one CT."""

from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk

from ildcad.simulation import motion
from ildcad.simulation.acquisition import Protocol, acquire
from ildcad.simulation.disease import RIND_MM, paint, susceptibility
from ildcad.simulation.fields import smooth_noise
from ildcad.simulation.motion import FIELD_MM, Breath
from ildcad.simulation.patterns import Pattern, honeycombing, reticulation
from ildcad.simulation.phantom import chest_phantom

SIDE, DISEASED, CHANGED = 0b0011, 0b0100, 0b1000  # the bits of a voxel's label


@dataclass(frozen=True)
class Course:
    """How the disease gets worse. Extents are shares of the lung."""

    distribution: str = "basal"
    pattern: Pattern = reticulation
    extent: float = 0.1
    severity: float = 0.6
    new_pattern: Pattern = reticulation
    new_extent: float = 0.0
    new_severity: float = 0.6
    is_in_place: bool = False
    """Whether the new pattern takes over the old lesions, or else spreads beyond them."""
    volume_loss: float = 0.0
    """The share of their volume that the new lesions lose."""
    patchiness: float = 1.0
    """At 0 all lesions grow evenly, in a minor change by less than a voxel. At 1 disease spreads in patches."""
    rind_mm: float = RIND_MM
    """The depth to which subpleural disease starts all at once."""


@dataclass(frozen=True)
class Visit:
    """Everything but disease that makes one day's scan differ from another's."""

    breath: Breath = field(default_factory=Breath)
    protocol: Protocol = field(default_factory=Protocol)
    mass_conservation: float = 1.0
    """How fully density follows local volume. Blood leaves and enters the lung, so it is not exactly 1."""
    perfusion: float = 0.0
    """The relative size of regional differences in blood volume."""
    dependent_density: float = 0.0
    """The relative rise in density at the back of the lung."""


@dataclass(frozen=True)
class SimulatedScan:
    ct: sitk.Image
    labels: sitk.Image

    @property
    def lungs(self) -> sitk.Image:
        return self.labels & SIDE

    @property
    def lesions(self) -> sitk.Image:
        return (self.labels & DISEASED) > 0

    @property
    def changed(self) -> sitk.Image:
        """The lung that differs between the two scans."""
        return (self.labels & CHANGED) > 0


@dataclass(frozen=True)
class SimulatedPair:
    baseline: sitk.Image
    followup: sitk.Image
    baseline_lungs: sitk.Image
    followup_lungs: sitk.Image
    changed: sitk.Image
    """The lung that changes, on the baseline's grid."""


def simulate_course(
    ct: sitk.Image, lungs: sitk.Image, course: Course, visits: tuple[Visit, Visit], seed: int = 0
) -> tuple[SimulatedScan, SimulatedScan]:
    """The scan before the change and the scan after it. Read backwards, they show regression."""
    rng, spacing_mm = np.random.default_rng(seed), np.array(ct.GetSpacing()[::-1])
    hu, labels = sitk.GetArrayFromImage(ct).astype(np.float32), sitk.GetArrayFromImage(lungs).astype(np.uint8)
    is_lung = labels > 0
    order = susceptibility(is_lung, spacing_mm, course.distribution, rng, course.rind_mm)
    volume = np.count_nonzero(is_lung)
    old = _highest(order, is_lung, course.extent * volume)
    order += np.float32(course.patchiness) * smooth_noise(hu.shape, spacing_mm, rng.uniform(8, 16), rng)
    can_change = is_lung & ~old if not course.is_in_place else old if course.extent > course.new_extent else is_lung
    new = _highest(order, can_change, course.new_extent * volume)
    paint(hu, old, is_lung, spacing_mm, course.pattern, course.severity, rng)
    labels |= old * np.uint8(DISEASED) | new * np.uint8(CHANGED)
    before = _scanned(hu, labels, ct, visits[0], rng)

    paint(hu, new, is_lung, spacing_mm, course.new_pattern, course.new_severity, rng)
    labels |= new * np.uint8(DISEASED)
    if course.volume_loss:
        pull = motion.shrinkage(motion.coarse_lungs(new, spacing_mm), course.volume_loss)
        hu, labels = motion.move(hu, labels, spacing_mm, pull, motion.compression(pull))
    return before, _scanned(hu, labels, ct, visits[1], rng)


def _highest(order: np.ndarray, among: np.ndarray, count: float) -> np.ndarray:
    share = min(count / max(int(np.count_nonzero(among)), 1), 1)
    return among & (order >= np.quantile(order[among][::7], 1 - share)) if share else np.zeros_like(among)


def _scanned(
    hu: np.ndarray, labels: np.ndarray, source: sitk.Image, visit: Visit, rng: np.random.Generator
) -> SimulatedScan:
    spacing_mm = np.array(source.GetSpacing()[::-1])
    lungs = motion.coarse_lungs(labels, spacing_mm) > 0
    breath = motion.breathing(lungs, visit.breath, rng)
    log_density = visit.mass_conservation * motion.compression(breath)
    log_density += visit.perfusion * smooth_noise(lungs.shape, [FIELD_MM] * 3, rng.uniform(7, 25), rng)
    rows = np.flatnonzero(lungs.any(axis=(0, 2)))
    from_back_mm = FIELD_MM * (rows[-1] - np.arange(lungs.shape[1])).clip(0)
    log_density += visit.dependent_density * np.exp(-from_back_mm / rng.uniform(20, 60))[:, None]
    moved = motion.move(hu, labels, spacing_mm, breath + motion.jitter(lungs.shape, visit.breath, rng), log_density)
    return SimulatedScan(*acquire(*moved, source, visit.protocol, rng))


def phantom_pair(
    verdict: str = "progression", spacing_mm: float | tuple[float, float, float] = (1.5, 1.5, 2.5), seed: int = 0
) -> SimulatedPair:
    """A phantom with basal fibrosis on two dates, which also differ in inspiration, position, kernel and dose."""
    if verdict not in ("regression", "stable", "progression"):
        raise ValueError("The verdict must be regression, stable or progression.")
    phantom = chest_phantom(spacing_mm, seed, noise_hu=0)
    spread = 0.0 if verdict == "stable" else 0.14
    course = Course("basal", honeycombing, 0.06, 0.6, reticulation, spread, 0.9, volume_loss=spread)
    visits = (
        Visit(Breath(1.0), Protocol(noise_hu=14)),
        Visit(Breath(0.93), Protocol(sharpening=0.6, noise_hu=24)),
    )
    scans = simulate_course(phantom.ct, phantom.lungs, course, visits, seed)
    first, second = scans[::-1] if verdict == "regression" else scans
    return SimulatedPair(first.ct, second.ct, first.lungs, second.lungs, first.changed)
