"""Related tables: their keys, what ties them together, and subjects across all their tables."""
