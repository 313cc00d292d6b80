"""A phantom patient's CT and radiograph."""

from dataclasses import dataclass

import SimpleITK as sitk

from ildcad.simulation.disease import Disease, add_disease
from ildcad.simulation.phantom import chest_phantom
from ildcad.simulation.projection import ConeBeam, centre_of, line_integrals, simulated_radiograph

BASAL_FIBROSIS = Disease("reticulation", "basal", extent=0.3, severity=0.9)
VISIBLE_THICKNESS_MM = 15


@dataclass(frozen=True)
class PhantomPatient:
    ct: sitk.Image
    ct_lesions: sitk.Image
    beam: ConeBeam
    radiograph: sitk.Image
    lesions: sitk.Image
    """Where the radiograph's rays cross at least ``VISIBLE_THICKNESS_MM`` of disease."""


def phantom_patient(disease: Disease = BASAL_FIBROSIS, seed: int = 0, voxel_mm: float = 1.25) -> PhantomPatient:
    """A generated chest with disease (none at an extent of 0), and its PA radiograph at half the voxel size."""
    phantom = chest_phantom((voxel_mm,) * 3, seed)
    ct, lesions = add_disease(phantom.ct, phantom.lungs, disease, seed)
    side = round(800 / voxel_mm)
    beam = ConeBeam(centre_of(ct), pixel_mm=voxel_mm / 2, shape=(side, side))
    seen = line_integrals(lesions, beam) >= VISIBLE_THICKNESS_MM
    return PhantomPatient(ct, lesions, beam, simulated_radiograph(ct, beam, seed=seed), seen)
