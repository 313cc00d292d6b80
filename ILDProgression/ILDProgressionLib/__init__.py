"""The parts of the ILDProgression module."""
