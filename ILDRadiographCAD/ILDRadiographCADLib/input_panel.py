"""Choosing a radiograph and starting the analysis."""

from typing import Any

import slicer

from ILDRadiographCADLib.analysis import Analysis
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel
from ildslicer.state import result_nodes


def _is_picture(volume: Any) -> bool:
    image = volume.GetImageData()
    return bool(image) and 1 in image.GetDimensions() and not volume.IsA("vtkMRMLLabelMapVolumeNode")


class InputPanel(Panel):
    def __init__(self, module: ModuleWidget, analysis: Analysis) -> None:
        super().__init__(module, "ILDRadiographCADInput.ui")
        self._settings = analysis.settings
        self._seen: set[str] = set()
        self.bind(self.ui.radiographSelector, self._settings, "radiograph", then=lambda: self.jobs.say(""))
        self.ui.analyzeButton.connect("clicked()", lambda: analysis.run())
        self.ui.exampleButton.connect("clicked()", analysis.load_example)

    def exit(self) -> None:
        self._seen.clear()

    def refresh(self) -> None:
        pictures = list(filter(_is_picture, slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")))
        # A radiograph that has just been loaded is the likely choice. The module's own results are not.
        results = result_nodes()
        unseen = [node for node in pictures if node.GetID() not in self._seen and node not in results]
        self._seen.update(node.GetID() for node in pictures)
        if unseen and not self._settings.radiograph:
            self._settings.radiograph = unseen[-1]
            self.show_bound_fields()
        self.ui.analyzeButton.enabled = bool(self._settings.radiograph) and not self.jobs.is_busy
        self.ui.exampleButton.enabled = not self.jobs.is_busy
