"""Measurements of quality and cost. README.md has the commands and the results."""
