"""The module's views. Slicer imports this file at start-up."""

from ildslicer.layouts import define, row, slice_view

CT_VIEW, RADIOGRAPH_VIEW = VIEWS = ("ILDAnnotateCT", "ILDAnnotateRadiograph")

# Each has a group of its own, or a click on a point in one would move the other's slice.
SIDE_BY_SIDE = define(
    7430, row(slice_view(CT_VIEW, "CT", "Coronal", 7430), slice_view(RADIOGRAPH_VIEW, "Radiograph", "Coronal", 7431))
)
RADIOGRAPH_ALONE = define(7431, row(slice_view(RADIOGRAPH_VIEW, "Radiograph", "Coronal", 7431)))
