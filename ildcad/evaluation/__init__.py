"""The studies of both papers: cross-validation, ROC analysis, agreement, and reading by radiologists."""
