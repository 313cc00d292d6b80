"""One radiograph with its eight regions."""

import numpy as np
from slicer.i18n import tr as _

from ildcad.evaluation.reading import Reading
from ildcad.evaluation.study import GREY_LEVELS
from ildcad.report.overlay import THRESHOLD, colours
from ildslicer import overlays, views
from ildslicer.segmentations import segmentation_from_labels
from ildslicer.studies.layout import SINGLE, SINGLE_VIEW
from ildslicer.studies.stage import Stage

OUTLINE = (0.35, 0.9, 1.0)
FAINT = 0.2


class RadiographStage(Stage):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading, SINGLE, [SINGLE_VIEW])

    def show(self) -> None:
        image = self.volume("image", _("Radiograph"), self.picture("image"))
        views.set_window(image, 0.56 * GREY_LEVELS, GREY_LEVELS / 2)
        names = self.reading.study.design.questions
        segments = {number: (name.replace("_", " "), OUTLINE) for number, name in enumerate(names, 1)}
        regions = segmentation_from_labels(self.picture("regions"), segments, _("Regions"), self.nodes.get("regions"))
        views.restrict_to(self.keep("regions", regions), self.views)
        regions.GetDisplayNode().SetSliceIntersectionThickness(2)
        if self.reading.shows_cad:
            cad = self.volume("cad", _("CAD"), self.picture("cad"))
            table = overlays.colour_table(
                "ILD reading", np.column_stack([colours(np.linspace(0, 1, 256)) / 255, np.ones(256)])
            )
            overlays.colour_by(cad, table, 0, 100, "%", "%.0f").SetSize(0.05, 0.3)
            overlays.hide_below(self.keep("cad", cad), 100 * THRESHOLD)
        views.show_layers(SINGLE_VIEW, image)
        views.face(SINGLE_VIEW, image, "Axial")

    def cad_texts(self) -> dict[str, str]:
        assert self.reading.item
        return {question: f"{score:.2f}" for question, score in self.reading.item.cad.items() if score is not None}

    def refresh(self, question: str, shows_outlines: bool, shows_cad: bool) -> None:
        super().refresh(question, shows_outlines, shows_cad)
        display = self.nodes["regions"].GetDisplayNode()
        display.SetVisibility(shows_outlines)
        for number, name in enumerate(self.reading.study.design.questions, 1):
            display.SetSegmentOpacity2DOutline(str(number), 1 if name == question else FAINT)
