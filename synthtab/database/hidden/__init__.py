"""Tables that the user does not have: of orders, stints or subjects that only columns speak of."""
