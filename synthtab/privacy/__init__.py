"""The private fit and its ledger. All but `ledger` need the `dp` extra."""
