"""The private fit of a database: one ledger for all its tables."""
