"""Training a radiograph model on a site's own cases."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import ildcad
from ildcad.errors import InputError
from ildcad.io.images import stem
from ildcad.io.output import refuse_existing
from ildcad.io.radiograph_manifest import RadiographCase, read_radiograph_manifest
from ildcad.io.radiographs import read_mask, read_radiograph
from ildcad.progress import Progress, silent
from ildcad.radiograph.chest import Chest, find_chest
from ildcad.radiograph.model import Model, save_model
from ildcad.radiograph.training import CaseSamples, TrainingSettings, case_samples, fit_model, reference_grades

SAMPLES_HELD = 600_000  # over all cases, which keeps memory flat


def train_radiograph(
    manifest: Path, out: Path, settings: TrainingSettings, overwrite: bool = False, progress: Progress = silent
) -> Model:
    refuse_existing(out, overwrite)
    listed = read_radiograph_manifest(manifest)
    usable = [case for case in listed if case.has_reference]
    if not any(case.lesion_masks for case in usable):
        raise InputError(f"{manifest.name} names no outlines. Add a `lesion_mask` column.")
    features, cases = settings.features, []
    for index, case in enumerate(usable):
        progress(0.95 * index / len(usable), f"Analysing case {index + 1} of {len(usable)}")
        chest, reference = open_case(case)
        samples = case_samples(case.patient, chest, features.samples(chest), reference, features.radius_mm)
        cases.append(samples.thinned(SAMPLES_HELD // len(usable)))
    progress(0.95, "Fitting the classifier")
    model = replace(fit_model(cases, settings), name=stem(out), card=_card(stem(out), cases, len(listed), settings))
    save_model(model, out)
    return model


def open_case(case: RadiographCase) -> tuple[Chest, sitk.Image | None]:
    """A case's chest, and its reference grades on the same grid if it has any. An error names the manifest's line."""
    try:
        radiograph = read_radiograph(case.image, case.spacing_mm)
        chest = find_chest(radiograph, read_mask(case.lung_mask, radiograph) if case.lung_mask else None)
        masks = [
            reference_grades(sitk.GetArrayFromImage(read_mask(path, chest.radiograph))) for path in case.lesion_masks
        ]
    except InputError as error:
        raise case.row.error(str(error)) from error
    if not masks:
        return chest, None
    merged = masks[0]
    for mask in masks[1:]:
        merged = np.where(merged > 0, merged, mask)
    return chest, chest.radiograph.like(merged)


def _card(name: str, cases: Sequence[CaseSamples], listed: int, settings: TrainingSettings) -> str:
    normal = sum(case.is_normal_image for case in cases)
    features = "the 126 features of the 2007 paper" if settings.preset == "paper" else "the shipped network's features"
    return (
        f"# {name}\n\n"
        f"Classifier `{settings.classifier.name}` on {features}, fitted with ildcad {ildcad.__version__}.\n\n"
        f"Trained on {len(cases) - normal} outlined and {normal} normal radiographs of "
        f"{len({case.patient for case in cases})} patients. {listed - len(cases)} images that were labelled abnormal "
        "but not outlined were left out.\n\n"
        "Training measures no accuracy: use `ildcad evaluate radiograph` on the same manifest.\n"
    )
