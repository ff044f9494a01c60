"""Finding a table's levels from its cells."""
