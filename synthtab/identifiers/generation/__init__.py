"""Learning how identifiers look and recur, and inventing new ones in `generator.py`."""
