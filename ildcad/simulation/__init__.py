"""Phantoms, disease, breathing and projections, for the demo, training and tests."""
