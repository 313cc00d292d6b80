"""Simulated radiographs: cone-beam line integrals through a CT scan."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.compiled import kernel
from ildcad.threads import map_threads, thread_count

WATER_PER_MM = 0.02  # attenuation at the mean energy of a 120 kV beam
BONE_HU = 200
BONE_GAIN = 0.8  # bone absorbs more of a radiograph's softer beam than its CT number says
FULL_SCALE = 4095
BEYOND_SCAN_MM = 80  # the end slices stand in for the neck and abdomen


@dataclass(frozen=True)
class ConeBeam:
    """An X-ray tube and a flat detector. The image has the patient's right on its left, and the head at the top."""

    centre_mm: tuple[float, float, float]
    """The LPS point that the central ray passes through, about which the patient turns."""
    source_to_detector_mm: float = 1800
    centre_to_detector_mm: float = 140
    is_ap: bool = False
    """Whether the tube is in front of the patient."""
    turn_degrees: tuple[float, float, float] = (0, 0, 0)
    """The rotation of the tube and detector about the x, y and z axes. 90 about z gives a lateral view."""
    pixel_mm: float = 0.7
    shape: tuple[int, int] = (600, 600)
    """Rows and columns."""

    def frame(self) -> np.ndarray:
        """Rows: the source, the centre of the first pixel, the step to the next column, and that to the next row."""
        turn = sitk.Euler3DTransform((0, 0, 0), *np.radians(self.turn_degrees)).GetMatrix()
        left, back, up = np.reshape(turn, (3, 3)).T
        beam = back if self.is_ap else -back
        middle = self.centre_mm + beam * self.centre_to_detector_mm
        across, down = left * self.pixel_mm, -up * self.pixel_mm
        first = middle - across * (self.shape[1] - 1) / 2 - down * (self.shape[0] - 1) / 2
        return np.array([middle - beam * self.source_to_detector_mm, first, across, down])

    def positions_mm(self, points: np.ndarray) -> np.ndarray:
        """Where N x 3 LPS points are seen, as N x 2 physical points of the image."""
        source, first, across, down = self.frame()
        normal, rays = np.cross(across, down), points - source
        hits = source + rays * ((first - source) @ normal / (rays @ normal))[:, None]
        return (hits - first) @ np.array([across, down]).T / self.pixel_mm


def centre_of(volume: sitk.Image) -> tuple[float, float, float]:
    return volume.TransformContinuousIndexToPhysicalPoint([(size - 1) / 2 for size in volume.GetSize()])


def line_integrals(volume: sitk.Image, beam: ConeBeam) -> sitk.Image:
    """The integral in mm of a volume (identity direction) along each ray. A mask gives its thickness."""
    values = sitk.GetArrayFromImage(volume).astype(np.float32, copy=False)
    spacing, frame = np.array(volume.GetSpacing()), beam.frame()
    frame[:2] -= volume.GetOrigin()
    frame /= spacing
    if abs(frame[2, 1] * spacing[1]) > abs(frame[2, 0] * spacing[0]):  # a side view: step through sagittal planes
        values, frame, spacing = values.transpose(0, 2, 1), frame[:, [1, 0, 2]], spacing[[1, 0, 2]]
    values, frame = np.ascontiguousarray(values), np.ascontiguousarray(frame)
    sums = np.zeros(beam.shape, np.float32)
    threads = thread_count()
    map_threads(lambda start: _integrate(values, frame, spacing, start, threads, sums), range(threads))
    image = sitk.GetImageFromArray(sums)
    image.SetSpacing((beam.pixel_mm, beam.pixel_mm))
    return image


def simulated_radiograph(ct: sitk.Image, beam: ConeBeam, noise: float = 0.004, seed: int = 0) -> sitk.Image:
    """A 12-bit radiograph of a CT scan in HU, with scatter, noise and edge enhancement. Bone is bright."""
    from scipy.ndimage import gaussian_filter

    beyond = (0, 0, round(BEYOND_SCAN_MM / ct.GetSpacing()[2]))
    hu = sitk.Cast(sitk.ZeroFluxNeumannPad(ct, beyond, beyond), sitk.sitkFloat32)
    water = sitk.Maximum(hu + 1000, 0) + sitk.Maximum(hu - BONE_HU, 0) * BONE_GAIN
    depth = line_integrals(water, beam)
    primary = np.exp(-WATER_PER_MM / 1000 * sitk.GetArrayViewFromImage(depth))
    density = -np.log(primary + 0.5 * np.quantile(primary, 0.05))
    density += 1.2 * (density - gaussian_filter(density, 8 / beam.pixel_mm))
    low, high = np.quantile(density[primary < 0.25] if (primary < 0.25).any() else density, [0.002, 0.998])
    grey = (
        0.1 + 0.85 * (density - low) / max(high - low, 1e-6) + np.random.default_rng(seed).normal(0, noise, beam.shape)
    )
    image = sitk.GetImageFromArray(np.round(FULL_SCALE * np.clip(grey, 0, 1)).astype(np.uint16))
    image.CopyInformation(depth)
    return image


@kernel
def _integrate(
    values: np.ndarray, frame: np.ndarray, spacing: np.ndarray, start: int, stride: int, sums: np.ndarray
) -> None:
    """Joseph's method: one bilinear sample where a ray crosses each plane of the second axis."""
    levels, planes, width = values.shape
    columns = sums.shape[1]
    source_x, source_y, source_z = frame[0, 0], frame[0, 1], frame[0, 2]
    slopes = np.empty((2, columns))
    for row in range(start, sums.shape[0], stride):
        for column in range(columns):
            run = frame[1, 1] + column * frame[2, 1] + row * frame[3, 1] - source_y
            slopes[0, column] = (frame[1, 0] + column * frame[2, 0] + row * frame[3, 0] - source_x) / run
            slopes[1, column] = (frame[1, 2] + column * frame[2, 2] + row * frame[3, 2] - source_z) / run
        for plane in range(planes):
            for column in range(columns):
                x = source_x + (plane - source_y) * slopes[0, column]
                z = source_z + (plane - source_y) * slopes[1, column]
                if 0 <= x < width - 1 and 0 <= z < levels - 1:
                    i, k = int(x), int(z)
                    u, w = x - i, z - k
                    below = values[k, plane, i] * (1 - u) + values[k, plane, i + 1] * u
                    above = values[k + 1, plane, i] * (1 - u) + values[k + 1, plane, i + 1] * u
                    sums[row, column] += below * (1 - w) + above * w
        for column in range(columns):
            across, up = slopes[0, column] * spacing[0], slopes[1, column] * spacing[2]
            sums[row, column] *= np.sqrt(across * across + spacing[1] * spacing[1] + up * up)
