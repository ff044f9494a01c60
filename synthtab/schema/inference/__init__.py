"""Working out a schema from a table. The modules one level up apply it."""
