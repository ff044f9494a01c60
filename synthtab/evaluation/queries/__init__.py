"""The user's own SQL queries, run on the real rows and on the copy."""
