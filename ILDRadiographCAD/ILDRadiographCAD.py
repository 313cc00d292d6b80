"""Maps the probability of interstitial disease on a chest radiograph."""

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

import ILDRadiographCADLib.layout  # noqa: F401

import ildslicer.studies.layout  # noqa: F401
from ildslicer.module import Module, ModuleWidget


class ILDRadiographCAD(Module):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("ILD Radiograph CAD")
        parent.helpText = _(
            "Choose a frontal chest radiograph and press <b>Analyze</b>. The colour map shows where the lungs look "
            "abnormal, and the table scores eight regions. Press <b>O</b> to flick the map on and off. If the white "
            "contours miss part of a lung, press <b>Correct</b>, paint it in, and analyze again."
        )
        self.add_sample("ILDPhantomRadiograph", lambda widget: widget.analysis.load_example())


class ILDRadiographCADWidget(ModuleWidget):
    def create_panels(self) -> list[Any]:
        from ILDRadiographCADLib.analysis import Analysis
        from ILDRadiographCADLib.input_panel import InputPanel
        from ILDRadiographCADLib.options_panel import OptionsPanel
        from ILDRadiographCADLib.result_panel import ResultPanel

        from ildslicer.studies.cohort_panel import CohortPanel
        from ildslicer.studies.study_panel import StudyPanel

        self.analysis = Analysis(self)
        self.inputs = InputPanel(self, self.analysis)
        self.results = ResultPanel(self, self.analysis)
        self.options = OptionsPanel(self, self.analysis)
        self.study, self.cohort = StudyPanel(self, "radiograph"), CohortPanel(self, "radiograph")
        return [self.inputs, self.results, self.options, self.study, self.cohort]

    def warm_up_job(self) -> Callable[..., None]:
        from ILDRadiographCADLib.jobs import warm_up

        return warm_up


class ILDRadiographCADTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear(0)

    def test_the_phantom_gets_a_map_and_eight_scores(self) -> None:
        widget = slicer.util.getModuleWidget("ILDRadiographCAD")
        for step in (widget.analysis.load_example, widget.analysis.run):
            step()
            widget.wait()
        case = widget.analysis.case
        self.assertTrue(case.summary, widget.jobs.message.text)
        self.assertEqual(sum(region["score"] is not None for region in case.summary["regions"]), 8)
        self.assertGreater(slicer.util.arrayFromVolume(case.probability).max(), 0)
