"""Each engine's way to fill its tables in one transaction."""

from synthtab.io.definition import Engine
from synthtab.io.sql.filling.loaders.duckdb import DuckdbLoader
from synthtab.io.sql.filling.loaders.loader import Loader
from synthtab.io.sql.filling.loaders.mysql import MysqlLoader
from synthtab.io.sql.filling.loaders.postgresql import PostgresqlLoader
from synthtab.io.sql.filling.loaders.sqlite import SqliteLoader

LOADERS: dict[Engine, type[Loader]] = {
    "sqlite": SqliteLoader,
    "postgresql": PostgresqlLoader,
    "mysql": MysqlLoader,
    "duckdb": DuckdbLoader,
}
