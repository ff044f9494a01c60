"""Synthetic tables that are safe to share."""

__version__ = "0.1.0"
