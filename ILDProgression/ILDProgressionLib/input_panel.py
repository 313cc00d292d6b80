"""Choosing two scans and starting the comparison."""

from slicer.i18n import tr as _

from ILDProgressionLib.comparing import Comparing
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel


class InputPanel(Panel):
    def __init__(self, module: ModuleWidget, comparing: Comparing) -> None:
        super().__init__(module, "ILDProgressionInput.ui")
        self._comparing, self._settings = comparing, comparing.settings
        self.bind(self.ui.baselineSelector, self._settings, "baseline", then=lambda: self.jobs.say(""))
        self.bind(self.ui.followupSelector, self._settings, "followup", then=lambda: self.jobs.say(""))
        self.ui.compareButton.connect("clicked()", self._compare)
        self.ui.exampleButton.connect("clicked()", comparing.load_example)
        self.ui.swapButton.connect("clicked()", self._swap)

    def refresh(self) -> None:
        self.ui.compareButton.enabled = all(self._settings.scans) and not self.jobs.is_busy
        self.ui.swapButton.enabled = any(self._settings.scans) and not self.jobs.is_busy
        self.ui.exampleButton.enabled = not self.jobs.is_busy

    def _compare(self) -> None:
        if self._settings.baseline is self._settings.followup:
            self.jobs.complain(_("The baseline and the follow-up are the same volume. Choose two scans."))
        else:
            self._comparing.run()

    def _swap(self) -> None:
        settings, case = self._settings, self._comparing.case
        masks = case.lungs
        settings.followup, settings.baseline = settings.scans
        if any(masks):
            case.followup_lungs, case.baseline_lungs = masks
