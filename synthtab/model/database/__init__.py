"""A fitted database: a network for each stage of each table."""
