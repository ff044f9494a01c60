"""The experiments of the TraDE paper. docs/papers.md has the command and the results."""
