"""Where a radiograph shows interstitial disease."""

from dataclasses import asdict, dataclass
from typing import Any

import SimpleITK as sitk

import ildcad
from ildcad.io.radiographs import Radiograph
from ildcad.progress import Progress, silent
from ildcad.radiograph.chest import Chest, find_chest
from ildcad.radiograph.model import Model, load_model
from ildcad.radiograph.regions import RegionScore, divide_lungs, region_scores

NOTES = (
    "The map shows reticular, nodular, ground-glass and focal opacity. It is not specific for ILD.",
    "Lung behind the heart and diaphragm was not assessed.",
    ildcad.RESEARCH_USE,
)


@dataclass(frozen=True)
class Detection:
    """The images lie on ``chest.radiograph.image``; ``chest.radiograph.on_input_grid`` puts them on the input."""

    chest: Chest
    model: Model
    probability: sitk.Image
    regions: sitk.Image
    region_scores: tuple[RegionScore, ...]
    score: float

    def summary(self) -> dict[str, Any]:
        """The content of ``result.json``."""
        radiograph = self.chest.radiograph
        return {
            "format": 1,
            "score": self.score,
            "regions": [asdict(region) for region in self.region_scores],
            "cautions": list(self.chest.cautions),
            "notes": list(NOTES),
            "view": radiograph.view or None,
            "spacing_mm": radiograph.image.GetSpacing()[:: -1 if radiograph.pose.transpose else 1],
            "spacing_estimated": not radiograph.has_spacing,
            "model": self.model.settings,
            "version": ildcad.__version__,
        }


def detect(
    radiograph: Radiograph, model: Model | None = None, lungs: sitk.Image | None = None, progress: Progress = silent
) -> Detection:
    """Map the probability of interstitial disease over the lung fields.

    >>> detection = detect(read_radiograph(Path("chest.dcm")))

    ``lungs`` is an optional mask on the grid of ``radiograph.image``, as ``read_mask`` gives it.
    """
    model = model or load_model()
    progress(0.0, "Finding the lung fields")
    chest = find_chest(radiograph, lungs)
    progress(0.3, "Analysing texture")
    samples = model.features.samples(chest)
    posteriors = model.posteriors(samples)
    progress(0.8, "Scoring regions")
    probability = chest.radiograph.like(model.features.probability_map(samples, posteriors, chest))
    regions = divide_lungs(chest)
    return Detection(
        chest, model, probability, regions, region_scores(probability, regions), model.scoring.score(posteriors)
    )
