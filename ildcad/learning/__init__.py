"""Classifiers and networks whose fitted state is plain arrays."""
