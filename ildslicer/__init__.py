"""What the Slicer modules share. This file imports nothing of Slicer's, because the worker process loads it too."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
"""The folder that holds ``ildcad`` and ``ildslicer``, in a checkout and in a built extension alike."""
