# What Slicer's own files would add is not needed to lay the extension out.
