"""Interstitial lung disease on chest radiographs and serial CT."""

__version__ = "0.1.0"

RESEARCH_USE = "Research software, not a medical device."
