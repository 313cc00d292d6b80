"""Whole jobs, from input files to result folders. A command and its Slicer button call the same one."""
