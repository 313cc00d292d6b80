"""Estimates how interstitial lung disease changed between two chest CTs."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

# A built extension has the shared packages beside this file. A checkout has them one folder up.
if (Path(__file__).resolve().parents[1] / "ildslicer").is_dir():
    sys.path.append(str(Path(__file__).resolve().parents[1]))

import ILDProgressionLib.layout  # noqa: F401

import ildslicer.studies.layout  # noqa: F401
from ildslicer.module import Module, ModuleWidget


class ILDProgression(Module):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("ILD Progression")
        parent.helpText = _(
            "Choose two chest CTs of one patient and press <b>Compare</b>. The table calls the whole lung, each zone "
            "and three sections regression, stable or progression; click a row to go there. Judge the alignment with "
            "<b>Flicker</b> (X) or <b>Checkerboard</b>, and press <b>O</b> to flick the change map on and off."
        )
        self.add_sample("ILDPhantomSerialCT", lambda widget: widget.comparing.load_example())


class ILDProgressionWidget(ModuleWidget):
    def create_panels(self) -> list[Any]:
        from ILDProgressionLib.comparing import Comparing
        from ILDProgressionLib.display import Display
        from ILDProgressionLib.display_panel import DisplayPanel
        from ILDProgressionLib.input_panel import InputPanel
        from ILDProgressionLib.measures_panel import MeasuresPanel
        from ILDProgressionLib.options_panel import OptionsPanel
        from ILDProgressionLib.verdict_panel import VerdictPanel

        from ildslicer.studies.cohort_panel import CohortPanel
        from ildslicer.studies.study_panel import StudyPanel

        self.comparing = Comparing(self)
        display = Display(self.comparing)
        self.inputs = InputPanel(self, self.comparing)
        self.verdicts = VerdictPanel(self, self.comparing, display)
        self.viewing = DisplayPanel(self, self.comparing, display)
        self.measures = MeasuresPanel(self, self.comparing)
        self.options = OptionsPanel(self, self.comparing, display)
        self.study, self.cohort = StudyPanel(self, "progression"), CohortPanel(self, "progression")
        return [self.inputs, self.verdicts, self.viewing, self.measures, self.options, self.study, self.cohort]

    def warm_up_job(self) -> Callable[..., None]:
        from ILDProgressionLib.jobs import warm_up

        return warm_up


class ILDProgressionTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear(0)

    def test_spreading_fibrosis_is_called_progression(self) -> None:
        widget = slicer.util.getModuleWidget("ILDProgression")
        for step in (widget.comparing.load_example, widget.comparing.run):
            step()
            widget.wait()
        self.assertEqual(widget.comparing.case.summary.get("verdict"), "progression", widget.jobs.message.text)
