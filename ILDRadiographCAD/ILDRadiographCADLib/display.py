"""What the views show for the selected radiograph."""

from ILDRadiographCADLib import layout
from ILDRadiographCADLib.jobs import LEAST_PROBABILITY
from ILDRadiographCADLib.layout import MAP_VIEW, REFERENCE_VIEW, VIEWS
from ILDRadiographCADLib.state import RadiographCase, Settings
from ildslicer import layouts, overlays, views

CHEST_MARGIN = 1.35
REGION_MARGIN_MM = 90


class Display:
    def __init__(self, settings: Settings, case: RadiographCase) -> None:
        self._settings, self._case = settings, case
        self._arranged: object = None
        self.region = 0
        """The number of the region that is singled out, or 0."""

    def release(self) -> None:
        self._arranged = None
        views.reserve(VIEWS, False)

    def refresh(self) -> None:
        settings, case = self._settings, self._case
        image = case.image if case.has_result else settings.radiograph
        reference = case.reference if case.has_result and case.given_reference else None
        arrangement = (image and (image.GetID(), image.GetSpacing()), bool(reference))
        if is_new := arrangement != self._arranged:
            self._arranged, self.region = arrangement, 0
            layouts.show(layout.MAP_AND_REFERENCE if reference else layout.MAP_ALONE)
            views.reserve(VIEWS, True)
            views.link(VIEWS)
        probability = case.probability if case.has_result else None
        if probability:
            overlays.hide_below(probability, max(settings.threshold, LEAST_PROBABILITY / 2))
        views.show_layers(MAP_VIEW, image, probability, settings.opacity if settings.shows_map else 0)
        views.show_layers(REFERENCE_VIEW, image)
        if is_new:
            for view in VIEWS:
                views.face(view, image, "Coronal" if case.has_result else "Axial")
            self.show_region(0)
        self._show_outlines(reference)

    def show_region(self, number: int) -> None:
        """Zoom to a region, or to both lungs for 0."""
        self.region = number
        if self._case.has_result and (box := self._case.boxes[number]):
            width, height = (side + REGION_MARGIN_MM if number else side * CHEST_MARGIN for side in box[3:])
            for view in VIEWS:
                views.frame(view, box[:3], width, height)

    def _show_outlines(self, reference: object) -> None:
        settings, case = self._settings, self._case
        lungs = case.corrected_lungs if case.uses_corrected_lungs else case.lungs
        is_edited = bool(lungs) and lungs.GetDisplayNode().GetVisibility2DFill()
        is_shown = case.has_result and (settings.shows_lungs or is_edited)
        views.show_only(lungs if is_shown else None, case.referenced("lungs") + case.referenced("corrected_lungs"))
        views.show_only(reference, case.referenced("reference"))
        regions = case.regions if case.has_result else None
        views.show_only(regions, case.referenced("regions"))
        if regions:
            display = regions.GetDisplayNode()
            display.SetSliceIntersectionThickness(1 if settings.shows_regions and not self.region else 3)
            for segment_id in regions.GetSegmentation().GetSegmentIDs():
                is_visible = segment_id == str(self.region) if self.region else settings.shows_regions
                display.SetSegmentVisibility(segment_id, is_visible)
