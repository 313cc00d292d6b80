"""The parts of the ILDAnnotate module."""
