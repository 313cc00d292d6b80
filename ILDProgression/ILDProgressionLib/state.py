"""What the module saves with the scene."""

from typing import Any

from ildslicer.state import CaseState, Field, NodeField, State

ROLES = ("baseline", "followup")


class Settings(State):
    baseline = NodeField()
    followup = NodeField()
    shows_map = Field(True)
    opacity = Field(0.5)
    region = Field("both lungs")
    """The one whose measures are shown."""

    @property
    def scans(self) -> list[Any]:
        return [self.baseline, self.followup]


class PairCase(CaseState):
    """One pair's options and results."""

    baseline_lungs = NodeField()
    followup_lungs = NodeField()
    registration = Field("fast")
    mismatch = Field("")
    """Why the scans should not be compared, if the user insisted."""

    summary = Field[dict[str, Any]]({})
    """As in ``result.json``."""
    box = Field[list[float]]([])
    """The lungs' centre (RAS), and their size along the same axes."""
    placement = Field[list[float]]([])
    peak_z_mm = Field(0.0)
    registered = NodeField()
    change = NodeField()
    profile = NodeField()
    histogram = NodeField()

    @property
    def lungs(self) -> list[Any]:
        return [self.baseline_lungs, self.followup_lungs]

    @property
    def has_result(self) -> bool:
        return bool(self.registered and self.summary)

    @property
    def is_single_section(self) -> bool:
        return len(self.summary["sections"]) == 1
