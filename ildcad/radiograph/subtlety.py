"""The grades of a reference standard (2007, section II.C)."""

NORMAL, OBVIOUS, UNGRADED = 0, 1, 5
SUBTLETIES = {OBVIOUS: "obvious", 2: "relatively obvious", 3: "subtle", 4: "very subtle", UNGRADED: "ungraded"}
SUBTLETY_COLOURS = {OBVIOUS: "#009e73", 2: "#57b5e8", 3: "#f0e342", 4: "#e69e00", UNGRADED: "#4de666"}
