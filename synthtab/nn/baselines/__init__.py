"""The networks that the paper compares TraDE with."""
