"""Finding the identifiers and the subject of a table. `detect.py` is the way in."""
