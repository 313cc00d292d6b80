"""What the module saves with the scene."""

from typing import Any

from ildslicer.state import CaseState, Field, NodeField, State


class Settings(State):
    radiograph = NodeField()
    threshold = Field(0.15)
    opacity = Field(0.5)
    shows_map = Field(True)
    shows_lungs = Field(True)
    shows_regions = Field(False)


class RadiographCase(CaseState):
    """One radiograph's options and results."""

    given_lungs = NodeField()
    """On the radiograph as it was loaded, unless it is ``corrected_lungs``."""
    given_reference = NodeField()
    spacing_mm = Field(0.0)
    """0 for automatic."""

    summary = Field[dict[str, Any]]({})
    """As in ``result.json``."""
    pose = Field[list[bool]]([])
    boxes = Field[list[list[float] | None]]([])
    """The centre (RAS), width and height of both lungs, and then of each region."""

    # These stand upright in a coronal plane, at the pixel size that was used.
    image = NodeField()
    probability = NodeField()
    lungs = NodeField()
    corrected_lungs = NodeField()
    regions = NodeField()
    reference = NodeField()

    @property
    def has_result(self) -> bool:
        return bool(self.image and self.summary)

    @property
    def uses_corrected_lungs(self) -> bool:
        return bool(self.corrected_lungs and self.given_lungs is self.corrected_lungs and self.image)
