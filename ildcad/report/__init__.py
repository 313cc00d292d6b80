"""Pictures and PDF reports."""
