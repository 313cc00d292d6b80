"""The views of a reader study. Their labels say nothing about the images. Slicer imports this file at start-up."""

from ildslicer.layouts import define, row, slice_view

SINGLE_VIEW = "ILDReading"
PAIR_VIEWS = ("ILDReadingLeft", "ILDReadingRight")

SINGLE = define(7440, row(slice_view(SINGLE_VIEW, "1", group=7440)))
PAIR = define(7441, row(slice_view(PAIR_VIEWS[0], "1", group=7441), slice_view(PAIR_VIEWS[1], "2", group=7441)))
