"""The same chest on another day's protocol: kernel, dose, slice thickness and contrast agent."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.separable import along_each_axis, smoothed
from ildcad.simulation.fields import smooth_noise


@dataclass(frozen=True)
class Protocol:
    blur_mm: float = 0.0
    """The sigma of a softer kernel."""
    sharpening: float = 0.0
    """The gain of a sharper kernel's edge enhancement. A lung kernel is about 1.5."""
    noise_hu: float = 0.0
    """The deviation of the noise added in soft tissue."""
    noise_in_lung: float = 0.8
    """The noise in air over that in soft tissue."""
    noise_grain_mm: float = 0.5
    noise_unevenness: float = 0.0
    slice_mm: float = 0.0
    """The slices' thickness and spacing, if more than the source's."""
    offset_hu: float = 0.0
    """An error of calibration in air."""
    enhancement: float = 0.0
    """The share by which contrast agent raises the attenuation of lung and its vessels."""
    ghost_mm: float = 0.0
    """How far motion during the scan doubles edges, in the regions that it affects."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Protocol":
        kernel = rng.choice(("soft", "same", "sharp"))
        return cls(
            blur_mm=rng.uniform(0.4, 1.2) if kernel == "soft" else 0,
            sharpening=rng.uniform(0.5, 2.5) if kernel == "sharp" else 0,
            noise_hu=np.exp(rng.uniform(np.log(8), np.log(50))) * (1.6 if kernel == "sharp" else 1),
            noise_in_lung=rng.uniform(0.6, 1),
            noise_grain_mm=rng.uniform(0.2, 0.8),
            noise_unevenness=rng.uniform(0, 0.25),
            slice_mm=rng.choice((0, 3, 5, 8), p=(0.72, 0.1, 0.14, 0.04)),
            offset_hu=rng.normal(0, 8),
            enhancement=rng.uniform(0.06, 0.2) if rng.random() < 0.15 else 0,
            ghost_mm=rng.uniform(1.5, 4.5) if rng.random() < 0.3 else 0,
        )


def acquire(
    hu: np.ndarray, labels: np.ndarray, source: sitk.Image, protocol: Protocol, rng: np.random.Generator
) -> tuple[sitk.Image, sitk.Image]:
    """Scan a z, y, x array on the grid of ``source``. Its ``labels``, 0 outside the lungs, go with it."""
    spacing, origin = np.array(source.GetSpacing()), np.array(source.GetOrigin())
    in_plane = np.array([0, 1 / spacing[1], 1 / spacing[0]])
    hu = hu.astype(np.float32)
    if protocol.enhancement:
        hu += np.float32(protocol.enhancement) * (hu + 1000) * (labels > 0)
    if protocol.ghost_mm:
        angle = rng.uniform(0, 2 * np.pi)
        shift = np.round(protocol.ghost_mm * in_plane[1:] * (np.sin(angle), np.cos(angle))).astype(int)
        share = (0.6 * smooth_noise(hu.shape, spacing[::-1] * (3, 1, 1), 25, rng) - 0.35).clip(0, 0.5)
        hu += share * (np.roll(hu, shift, (1, 2)) - hu)
    if protocol.slice_mm > spacing[2]:
        ratio = protocol.slice_mm / spacing[2]
        centres = (np.arange(int(len(hu) / ratio)) + 0.5) * ratio - 0.5
        overlap = np.clip((ratio + 1) / 2 - np.abs(centres[:, None] - np.arange(len(hu))), 0, 1) / ratio
        hu = along_each_axis(hu, [overlap, np.eye(hu.shape[1]), np.eye(hu.shape[2])])
        labels = labels[centres.round().astype(int)]
        origin[2] += centres[0] * spacing[2]
        spacing[2] = protocol.slice_mm
    if protocol.blur_mm:
        hu = smoothed(hu, protocol.blur_mm * in_plane)
    if protocol.sharpening:
        hu += np.float32(protocol.sharpening) * (hu - smoothed(hu, 0.9 * in_plane))
    air = (-hu / 1000).clip(0, 1)
    noise = smoothed(rng.standard_normal(hu.shape, np.float32), protocol.noise_grain_mm * in_plane)
    noise *= np.float32(protocol.noise_hu / noise[0].std()) * (1 - np.float32(1 - protocol.noise_in_lung) * air)
    noise *= np.exp(np.float32(protocol.noise_unevenness) * smooth_noise(hu.shape, spacing[::-1], 40, rng))
    hu += noise + np.float32(protocol.offset_hu) * air
    images = sitk.GetImageFromArray(hu.round().clip(-1024, 3071).astype(np.int16)), sitk.GetImageFromArray(labels)
    for image in images:
        image.SetSpacing(spacing.tolist())
        image.SetOrigin(origin.tolist())
    return images
