"""Stand-ins for ctk, qMRML and qSlicer classes. Every file here is loaded; see ``pythonqt.standin``."""
