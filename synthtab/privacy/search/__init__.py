"""Finding orders, lookups and conditional values, where every look at the rows is in the ledger."""
