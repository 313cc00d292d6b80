"""Lungs, airways, section levels and registration in chest CT."""
