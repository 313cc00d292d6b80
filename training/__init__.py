"""The recipes that make each shipped model."""
