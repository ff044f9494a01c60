"""The user's own regression, fitted on the real rows and on each copy."""
