"""The steps by which a database is drawn, and what each network is given."""
