"""The recipe for the shipped progression model. Run ``python -m training.progression --help``."""
