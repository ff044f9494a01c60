"""The settings that keep DuckDB from other files, the network and Python's variables."""

DUCKDB_ALONE = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
    "python_enable_replacements": False,
}
