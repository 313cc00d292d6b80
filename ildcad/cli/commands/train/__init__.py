"""Train a model on your own cases."""
