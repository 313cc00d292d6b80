"""Fitting the cone beam, the patient's pose and the breath to the two images themselves."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import linalg

from ildcad.io.grid import Grid
from ildcad.progress import Progress, silent
from ildcad.radiograph.chest import Chest
from ildcad.reference.alignment import Alignment, flat
from ildcad.reference.layers import Layers, split_layers
from ildcad.reference.placement import Blur, Film, Placement, first_placement
from ildcad.reference.rays import ACROSS, DOWN, FIELDS, SLOPE_ACROSS, SLOPE_DOWN, Rays, cast
from ildcad.reference.silhouette import Silhouette
from ildcad.threads import one_blas_thread

MARGIN_MM = 35.0
LATTICE_MM = 12.0
LUNGS_TO_DETECTOR_MM = 130.0
USUAL_SOURCE_MM = {"PA": 1800.0, "AP": 1200.0}
PLAUSIBLE_SOURCE_MM = (700, 4000)
DETAIL_PIXELS, WINDOW_PIXELS = 3.0, 5.0
INDEPENDENT_SHARE = 0.2  # of the pixels, as neighbours' errors go together
MODEL_ERROR = 0.08  # the share of local variance that even a perfect alignment leaves
SETTLED_PIXELS = 0.04


@dataclass(frozen=True)
class Stage:
    pixel_mm: float
    terms: int
    steps: int


STAGES = (Stage(7.0, 4, 6), Stage(4.0, 5, 8), Stage(2.6, 7, 6), Stage(1.7, 9, 4))
CONTESTED_STAGES = 2
"""Every starting geometry goes through these; only the best goes on."""


@one_blas_thread()
def align(ct: sitk.Image, silhouette: Silhouette, chest: Chest, progress: Progress = silent) -> Alignment:
    """Register a CT scan to a frontal radiograph of the same patient, with no landmarks."""
    layers, film = split_layers(ct, silhouette), Film.of(chest)
    placement = first_placement(layers, silhouette, chest, film)
    corners = flat(silhouette.box)
    half_size = np.ptp(corners, axis=0) / 2 + MARGIN_MM
    rest = Rays(corners.mean(axis=0), half_size, silhouette.box[:, 1].mean(), np.zeros((FIELDS, 2, 2)))
    sources, is_known = _sources_mm(chest)
    fits = [_Fit(replace(rest, coefficients=rest.cone(source)), source, is_known) for source in sources]
    for index, stage in enumerate(STAGES):
        progress(index / len(STAGES), "Aligning the CT with the radiograph")
        level = _Level(layers, silhouette, film, placement, rest, stage.pixel_mm)
        fits = sorted((level.refined(fit, stage) for fit in fits), key=lambda fit: -fit.correlation)
        fits = fits[: 1 if index + 1 >= CONTESTED_STAGES else None]
    return _tabulated(fits[0].rays, level.likeness(fits[0].rays), placement, silhouette)


def _sources_mm(chest: Chest) -> tuple[list[float], bool]:
    """How far behind the lungs the tube may be, and whether the header settles that."""
    view, stated = chest.radiograph.view, chest.radiograph.source_to_detector_mm
    if stated and not PLAUSIBLE_SOURCE_MM[0] <= stated <= PLAUSIBLE_SOURCE_MM[1]:
        stated = None
    views = [view] if view in USUAL_SOURCE_MM else list(USUAL_SOURCE_MM)
    sources = [((stated or USUAL_SOURCE_MM[v]) - LUNGS_TO_DETECTOR_MM) * (1 if v == "PA" else -1) for v in views]
    return sources, bool(stated) and len(views) == 1


@dataclass(frozen=True)
class _Fit:
    rays: Rays
    source_mm: float
    source_is_known: bool
    correlation: float = 0.0


class _Level:
    """Both images at one pixel size, compared by local correlation, which no tone curve or sharpening upsets."""

    def __init__(
        self, layers: Layers, silhouette: Silhouette, film: Film, placement: Placement, rays: Rays, pixel_mm: float
    ) -> None:
        self.layers, self.pixel_mm = layers.coarsened(pixel_mm), pixel_mm
        self.across, self.down = (
            np.arange(middle - half, middle + half, pixel_mm)
            for middle, half in zip(rays.centre, rays.half_size, strict=True)
        )
        self.pixels, self.on_film = film.sampled(placement, self.across, self.down)
        self.smooth, self.window = Blur(self.pixels.shape, DETAIL_PIXELS), Blur(self.pixels.shape, WINDOW_PIXELS)
        self.lungs, self.lung_grid = silhouette.shadow, silhouette.grid
        self.surround = Blur(self.pixels.shape, (6 + 1.5 * pixel_mm) / pixel_mm)

    def refined(self, fit: _Fit, stage: Stage) -> _Fit:
        """Gauss-Newton steps towards the most probable rays."""
        extra = (0, stage.terms - fit.rays.coefficients.shape[1])
        rays = replace(fit.rays, coefficients=np.pad(fit.rays.coefficients, ((0, 0), extra, extra)))
        expected, precision = rays.cone(fit.source_mm), rays.precision(fit.source_is_known)
        across, down = rays.basis(self.across, 0), rays.basis(self.down, 1)
        for _ in range(stage.steps):
            residual, derivatives, weights, correlation = self._compared(rays, self.smooth)
            slope = (down.T @ (derivatives * residual) @ across).ravel()
            slope = slope - precision @ (rays.coefficients - expected).ravel()
            curvature = _curvature(derivatives, weights, across, down) + precision
            step = linalg.cho_solve(linalg.cho_factor(curvature, check_finite=False), slope, check_finite=False)
            step = step.reshape(expected.shape)
            rays = replace(rays, coefficients=rays.coefficients + step)
            if np.abs(down @ step[:4] @ across.T).mean() < SETTLED_PIXELS * self.pixel_mm:
                break
        return replace(fit, rays=rays, correlation=correlation)

    def likeness(self, rays: Rays) -> float:
        """The correlation of the finest detail. Any two chests can be made to agree in the coarser."""
        return self._compared(rays, Blur(self.pixels.shape, 1))[3]

    def _usable(self, fields: np.ndarray) -> np.ndarray:
        """The pixels near the lungs whose rays stay within the scan."""
        grid = self.lung_grid
        columns = np.rint((fields[ACROSS] - grid.origin[0]) / grid.spacing[0]).astype(int).clip(0, grid.size[0] - 1)
        rows = np.rint((-fields[DOWN] - grid.origin[2]) / grid.spacing[2]).astype(int).clip(0, grid.size[2] - 1)
        usable = self.on_film & (self.surround(self.lungs[rows, columns]) > 0.03)
        for axis, slope in ((ACROSS, SLOPE_ACROSS), (DOWN, SLOPE_DOWN)):
            reach = np.abs(fields[slope])
            usable &= (fields[axis] - reach > self.layers.origin[axis]) & (fields[axis] + reach < self.layers.end[axis])
        return usable

    def _compared(self, rays: Rays, smooth: Blur) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """The weighted residual, its derivatives by the fields, the pixels' weights and the mean correlation."""
        fields = rays.fields(self.across, self.down)
        usable = self._usable(fields)
        images = np.concatenate(
            [[self.pixels * usable], cast(self.layers, fields, rays.depth(self.layers.depths_mm), usable)]
        )
        detail = (images - smooth(images) / (smooth(usable) + 1e-6)) * usable
        cover, count = self.window(usable) + 1e-6, max(int(usable.sum()), 1)
        variance = self.window(detail[:2] ** 2) / cover
        spread = np.sqrt(variance + 0.02 * (variance * usable).sum(axis=(1, 2), keepdims=True) / count + 1e-20)
        seen, expected = detail[:2] / spread
        power_seen, power_expected, product = self.window(np.array([seen**2, expected**2, seen * expected])) / cover
        correlation = product / np.sqrt(power_seen * power_expected + 1e-6)
        agreement = correlation.clip(0, 1)
        residual, unexplained = seen - agreement * expected, 1 + MODEL_ERROR - agreement**2
        # Wires, letters and shoulder blades are on one image only, so large residuals count less.
        weights = INDEPENDENT_SHARE * usable / (unexplained + residual**2 / 4)
        mean = float((correlation * usable).sum() / count)
        return weights * residual, detail[2:] / spread[1], weights * agreement.clip(0.4), mean


def _curvature(derivatives: np.ndarray, weights: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """The upper triangle of J'WJ. The basis is separable, so J itself is never formed."""
    terms = across.shape[1]
    across_pairs, down_pairs = ((basis[:, :, None] * basis[:, None]).reshape(-1, terms**2) for basis in (across, down))
    blocks = np.zeros((FIELDS, terms, terms, FIELDS, terms, terms))
    for field in range(FIELDS):
        sums = down_pairs.T @ (derivatives[field:] * (weights * derivatives[field])) @ across_pairs
        blocks[field, :, :, field:] = sums.reshape(-1, terms, terms, terms, terms).transpose(1, 3, 0, 2, 4)
    return blocks.reshape(FIELDS * terms**2, -1)


def _tabulated(rays: Rays, correlation: float, placement: Placement, silhouette: Silhouette) -> Alignment:
    low, high = silhouette.box + np.array([[-LATTICE_MM], [LATTICE_MM]])
    grid = Grid.at(low, np.full(3, LATTICE_MM), np.ceil((high - low) / LATTICE_MM) + 1)
    points = np.stack(np.meshgrid(grid.axis(0), -grid.axis(2)), axis=-1)
    found = rays.through(points.reshape(-1, 2), grid.axis(1)).reshape(-1, *points.shape).swapaxes(0, 1)
    positions = np.ascontiguousarray(placement.shift + placement.scale * found, np.float32)
    return Alignment(grid, positions, round(correlation, 4))
