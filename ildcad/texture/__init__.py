"""Local texture moments: one engine for radiographs and CT sections."""
