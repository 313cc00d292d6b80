"""Change between two CT scans."""
