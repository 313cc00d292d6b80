"""The lung masks, the registration method and the model."""

from typing import Any

import SimpleITK as sitk
from slicer.i18n import tr as _

from ildcad.progression.settings import REGISTRATIONS
from ILDProgressionLib import jobs
from ILDProgressionLib.comparing import Comparing, shipped_models
from ILDProgressionLib.display import Display
from ILDProgressionLib.state import ROLES
from ildslicer import segmentations, volumes
from ildslicer.mask_editor import MaskEditor
from ildslicer.model_picker import ModelPicker
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel

LUNGS_COLOUR = (0.3, 0.9, 0.4)


class OptionsPanel(Panel):
    def __init__(self, module: ModuleWidget, comparing: Comparing, display: Display) -> None:
        super().__init__(module, "ILDProgressionOptions.ui")
        self._comparing, self._case, self._display = comparing, comparing.case, display
        self.editor = MaskEditor(self.ui.editorFrame.layout())
        self._models = ModelPicker(self, "progression", shipped_models(), then=self._compare_again)
        self._selectors = (self.ui.baselineLungsSelector, self.ui.followupLungsSelector)
        self._buttons = (self.ui.baselineCorrectButton, self.ui.followupCorrectButton)
        for number, role in enumerate(ROLES):
            self.bind(self._selectors[number], self._case, f"{role}_lungs", then=self._compare_again)
            self._buttons[number].connect("clicked()", lambda number=number: self._on_correct(number))
        labels = (_("Fast (default)"), _("B-spline, as in the 2010 paper"))
        for method, label in zip(REGISTRATIONS, labels, strict=True):
            self.ui.registrationBox.addItem(label, method)
        self.bind(self.ui.registrationBox, self._case, "registration", then=self._compare_again)

    def exit(self) -> None:
        self.editor.close()
        self._display.is_editing = False

    def refresh(self) -> None:
        masks, has_pair = self._case.lungs, all(self._comparing.settings.scans)
        if self.editor.mask and (self.jobs.is_busy or self.editor.mask not in masks):
            self.exit()
            self.module.request_refresh()
        self._models.refresh()
        for selector, button, mask in zip(self._selectors, self._buttons, masks, strict=True):
            selector.enabled = has_pair
            button.enabled = has_pair and not self.jobs.is_busy
            button.checked = bool(mask) and self.editor.mask is mask
        self.ui.registrationBox.enabled = has_pair
        self.ui.editorFrame.visible = bool(self.editor.mask)

    def _compare_again(self) -> None:
        """A result on show follows the options, so that the two never disagree."""
        if self._case.has_result:
            self._comparing.run()

    def _on_correct(self, number: int) -> None:
        case, scan = self._case.fixed(), self._comparing.settings.scans[number]
        mask, role = case.lungs[number], ROLES[number]

        def add(labels: sitk.Image) -> None:
            lungs, name = segmentations.lung_segments(LUNGS_COLOUR), f"{scan.GetName()} - {_('lungs')}"
            setattr(case, f"{role}_lungs", segmentations.segmentation_from_labels(labels, lungs, name))
            self._edit(case.lungs[number], scan)

        if mask and self.editor.mask is mask:
            self.exit()
            self._compare_again()
        elif mask and mask.IsA("vtkMRMLSegmentationNode") and mask.GetSegmentation().GetNumberOfSegments():
            self._edit(mask, scan)
        else:
            with self.jobs.explaining():
                arguments = (volumes.shared(role, scan), segmentations.shared_mask(f"{role} lungs", mask, scan))
                self.jobs.run(jobs.find_lungs, *arguments, jobs.NAMES[number], on_done=add, needs=[scan])
        self.module.request_refresh()

    def _edit(self, mask: Any, scan: Any) -> None:
        if self.module.is_open:
            self._display.is_editing = True
            self.module.refresh()  # The editor attaches to the views that exist when a tool is picked.
            self.editor.open(mask, scan)
            self.module.request_refresh()
