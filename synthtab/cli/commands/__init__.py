"""One file for each command. Each imports its work on use, so that `--help` comes at once."""
