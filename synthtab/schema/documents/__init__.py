"""Cells that hold JSON. They are taken apart into fields, which are columns like any others."""
