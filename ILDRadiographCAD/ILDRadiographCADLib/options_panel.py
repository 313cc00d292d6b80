"""The lung fields, the reference standard, the pixel size and the model."""

import html

from slicer.i18n import tr as _

from ILDRadiographCADLib.analysis import Analysis, shipped_models
from ILDRadiographCADLib.layout import VIEWS
from ildslicer import segmentations, views
from ildslicer.mask_editor import MaskEditor
from ildslicer.model_picker import ModelPicker
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel, show_text


class OptionsPanel(Panel):
    def __init__(self, module: ModuleWidget, analysis: Analysis) -> None:
        super().__init__(module, "ILDRadiographCADOptions.ui")
        self._analysis, self._case = analysis, analysis.case
        self.editor = MaskEditor(self.ui.editorFrame.layout())
        self._models = ModelPicker(self, "radiograph", shipped_models(), then=self._analyse_again)
        self.bind(self.ui.lungsSelector, self._case, "given_lungs", then=self._analyse_again)
        self.bind(self.ui.referenceSelector, self._case, "given_reference", then=self._analyse_again)
        self.bind(self.ui.spacingBox, self._case, "spacing_mm", then=self._analyse_again)
        self.ui.correctButton.connect("clicked(bool)", self._on_correct)

    def exit(self) -> None:
        self.editor.close()

    def refresh(self) -> None:
        case = self._case
        if self.jobs.is_busy or not case.uses_corrected_lungs or self.editor.mask is not case.corrected_lungs:
            self.editor.close()
        self._models.refresh()
        for widget in (self.ui.lungsSelector, self.ui.referenceSelector, self.ui.spacingBox):
            widget.enabled = bool(self._analysis.settings.radiograph)
        self.ui.correctButton.enabled = case.has_result and bool(case.lungs) and not self.jobs.is_busy
        self.ui.correctButton.checked = self.ui.editorFrame.visible = bool(self.editor.mask)
        show_text(self.ui.gradesLabel, self._key() if case.given_reference and case.reference else [])

    def _key(self) -> list[str]:
        segmentation = self._case.reference.GetSegmentation()
        swatch = '<span style="color: rgb({:.0%}, {:.0%}, {:.0%})">&#9632;</span>&nbsp;{name} &nbsp;'
        segments = map(segmentation.GetSegment, segmentation.GetSegmentIDs())
        key = [swatch.format(*segment.GetColor(), name=html.escape(segment.GetName())) for segment in segments]
        return key or [_("The reference marks nothing as abnormal.")]

    def _analyse_again(self) -> None:
        """A result on show follows the options, so that the two never disagree."""
        if self._case.has_result:
            self._analysis.run()

    def _on_correct(self, is_pressed: bool) -> None:
        case = self._case
        if not is_pressed:
            self._analysis.run()
            return
        if not case.corrected_lungs:
            name = f"{self._analysis.settings.radiograph.GetName()} - {_('corrected lung fields')}"
            case.corrected_lungs = segmentations.copy_segmentation(case.lungs, name)
            views.restrict_to(case.corrected_lungs, VIEWS)
        case.given_lungs = case.corrected_lungs
        case.corrected_lungs.GetDisplayNode().SetVisibility(True)
        self.editor.open(case.corrected_lungs, case.image)
        self.module.request_refresh()
