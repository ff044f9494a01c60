"""The public classes and functions, and the one pipeline from table to report."""
