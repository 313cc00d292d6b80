"""Repeat a paper's study on your own cases."""
