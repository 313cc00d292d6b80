"""Stand-ins for the Python modules that desktop Slicer has and ``slicer-core`` lacks."""
