"""The module's views. Slicer imports this file at start-up."""

from slicer.i18n import tr as _

from ildslicer.layouts import column, define, plot_view, row, slice_view

SCAN_VIEWS = ("ILDBaselineScan", "ILDFollowupScan")
"""The two scans as they were acquired."""
BASELINE_VIEW, FOLLOWUP_VIEW, CHANGE_VIEW = AXIAL_VIEWS = ("ILDBaseline", "ILDFollowup", "ILDChange")
CORONAL_VIEW = "ILDCoronal"
RESULT_VIEWS = (*AXIAL_VIEWS, CORONAL_VIEW)
PROFILE_VIEW, HISTOGRAM_VIEW = "ILDProfile", "ILDHistogram"

SCANS = define(
    7420,
    row(slice_view(SCAN_VIEWS[0], _("Baseline"), group=7420), slice_view(SCAN_VIEWS[1], _("Follow-up"), group=7422)),
)
RESULT = define(
    7421,
    column(
        row(
            slice_view(BASELINE_VIEW, _("Baseline"), group=7421),
            slice_view(FOLLOWUP_VIEW, _("Follow-up"), group=7421),
            slice_view(CHANGE_VIEW, _("Change"), group=7421),
        ),
        row(
            slice_view(CORONAL_VIEW, _("Change"), "Coronal", group=7421),
            plot_view(PROFILE_VIEW, _("Profile")),
            plot_view(HISTOGRAM_VIEW, _("Histogram")),
        ),
        shares=(540, 460),
    ),
)
