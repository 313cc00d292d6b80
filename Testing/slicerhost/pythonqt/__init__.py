"""PySide6 seen through PythonQt's rules, which is how Python sees Qt in desktop Slicer."""
