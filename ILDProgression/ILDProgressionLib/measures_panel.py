"""The table of lung volume and density measures."""

from slicer.i18n import tr as _

from ILDProgressionLib.comparing import Comparing
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel
from ildslicer.tables import fill_table, prepare_table


def _measures() -> dict[str, tuple[str, int]]:
    """Each one's label, and its number of decimals."""
    return {
        "volume_ml": (_("Lung volume (ml)"), 0),
        "disease_extent_percent": (_("Disease extent (%)"), 1),
        "mean_hu": (_("Mean density (HU)"), 0),
        "skewness": (_("Skewness"), 2),
        "kurtosis": (_("Excess kurtosis"), 1),
        "high_attenuation_percent": (_("From -600 to -250 HU (%)"), 1),
        "low_attenuation_percent": (_("Below -950 HU (%)"), 1),
    }


class MeasuresPanel(Panel):
    def __init__(self, module: ModuleWidget, comparing: Comparing) -> None:
        super().__init__(module, "ILDProgressionMeasures.ui")
        self._settings, self._case = comparing.settings, comparing.case
        self._listed: list[str] = []
        self.bind(self.ui.regionBox, self._settings, "region")
        prepare_table(self.ui.measureTable, ["", _("Baseline"), _("Follow-up"), _("Change")])

    def refresh(self) -> None:
        regions = {row["region"]: row for row in self._case.summary["measures"]} if self._case.has_result else {}
        self.ui.measuresSection.visible = bool(regions)
        if not regions:
            return
        if list(regions) != self._listed:
            self._listed = list(regions)
            self.ui.regionBox.clear()
            for name in regions:
                self.ui.regionBox.addItem(name.capitalize(), name)
        if self._settings.region not in regions:
            self._settings.region = self._listed[0]
        self.show_bound_fields()
        row = regions[self._settings.region]
        columns = (("baseline", ""), ("followup", ""), ("change", "+"))
        cells = [
            [label, *(f"{row[column][key]:{sign}z.{decimals}f}" for column, sign in columns)]
            for key, (label, decimals) in _measures().items()
            if row["change"][key] is not None
        ]
        fill_table(self.ui.measureTable, cells)
