"""A fitted model: fitting it, its file, and what can be asked of it."""
