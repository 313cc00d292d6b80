"""Real scans prepared for simulation, and the real lesions that are transplanted between them."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ildcad.ct.filters import bounding_box
from ildcad.io.grid import Grid
from ildcad.simulation.patterns import Pattern, transplant

PIXEL_MM = 0.85
MARGIN_MM = 26
SLAB_MM = 60
DONOR_MM = np.array([12, 18, 18])
DONOR_HU = (-680, -300)
DONORS_PER_PATIENT = 8
DISEASED = ("COVID-CT-MD-P001", "COVID-CT-MD-P002", "COVID-CT-MD-cap001")
"""Patients with pneumonia. They give the transplants, and are no examples of healthy lung."""


@dataclass(frozen=True)
class Source:
    patient: str
    ct: sitk.Image
    lungs: sitk.Image


def prepare(patient: str, ct: sitk.Image, lungs: sitk.Image) -> Source:
    """Cropped to the lungs and slightly coarsened, which makes each pair three times cheaper."""
    if ct.GetSpacing()[2] < 1.5:
        ct = sitk.BinShrink(ct, (1, 1, 2))
    box = Grid.of(lungs).cropped(bounding_box(sitk.GetArrayViewFromImage(lungs), MARGIN_MM, lungs.GetSpacing()))
    spacing = np.array([*np.maximum(box.spacing[:2], PIXEL_MM), ct.GetSpacing()[2]])
    origin = Grid.of(ct).point(np.ceil(Grid.of(ct).index(box.origin) - 1e-3))
    grid = Grid.at(origin, spacing, np.multiply(box.size, box.spacing) // spacing - 1)
    return Source(patient, grid.resample(ct, outside=-1024), grid.resample(lungs, labels=True))


def slab(source: Source, rng: np.random.Generator) -> Source:
    """A few centimetres of one lung. Slabs are cheap, so the networks can meet hundreds of protocols and lesions."""
    labels, spacing = sitk.GetArrayViewFromImage(source.lungs), source.lungs.GetSpacing()
    is_chosen = labels == rng.integers(1, 3)
    area, count = is_chosen.sum(axis=(1, 2)), round(SLAB_MM / spacing[2])
    start = int(np.clip(rng.choice(np.flatnonzero(area > 0.15 * area.max())) - count // 2, 0, len(labels) - count))
    _, rows, columns = bounding_box(is_chosen[start : start + count], MARGIN_MM, spacing)
    box = (columns, rows, slice(start, start + count))
    return Source(source.patient, source.ct[box], Grid.of(source.lungs).image(labels * is_chosen)[box])


def transplants(source: Source, rng: np.random.Generator) -> list[Pattern]:
    """Blocks that lie wholly in the lung and are mostly neither aerated nor solid."""
    hu, spacing_mm = sitk.GetArrayFromImage(source.ct), np.array(source.ct.GetSpacing()[::-1])
    block = np.round(DONOR_MM / spacing_mm).astype(int)
    is_lung = sitk.GetArrayViewFromImage(source.lungs) > 0
    hazy = np.where(is_lung, (hu > DONOR_HU[0]) & (hu < DONOR_HU[1] + 200), np.float32(-10))
    share = ndimage.uniform_filter(hazy, block)
    candidates = np.argwhere(share > min(0.55, 0.8 * share.max())) - block // 2
    corners = rng.choice(candidates[(candidates >= 0).all(axis=1)], DONORS_PER_PATIENT)
    return [transplant(hu[tuple(map(slice, corner, corner + block))].copy(), spacing_mm) for corner in corners]
