"""The parts of the ILDRadiographCAD module."""
