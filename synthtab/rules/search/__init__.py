"""Finding rules and predictors in a table. The modules beside this package use them."""
