"""The side of a job that runs in the worker process. Nothing here may import ``slicer``, ``qt``, ``ctk`` or ``vtk``."""
