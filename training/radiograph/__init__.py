"""The lung-field network and the default radiograph model."""
