"""Results as DICOM objects in the source's study, for a PACS."""
