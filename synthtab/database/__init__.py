"""Related tables: their keys, the subjects that own their rows, and what ties them together."""
