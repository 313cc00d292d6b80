"""The module's views. Slicer imports this file at start-up."""

from ildslicer.layouts import define, row, slice_view

MAP_VIEW, REFERENCE_VIEW = VIEWS = ("ILDRadiograph", "ILDReference")
GROUP = 7410

MAP_ALONE = define(7410, row(slice_view(MAP_VIEW, "CAD", "Coronal", GROUP)))
MAP_AND_REFERENCE = define(
    7411, row(slice_view(MAP_VIEW, "CAD", "Coronal", GROUP), slice_view(REFERENCE_VIEW, "Reference", "Coronal", GROUP))
)
