"""Does the synthetic table look like the real one? Columns, pairs, rules, MMD and detectors."""
