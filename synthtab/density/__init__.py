"""Density estimation on arrays, with the paper's own heads."""
