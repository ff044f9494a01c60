"""What a database declares, read from its catalog."""

import re
from typing import cast

import sqlalchemy as sa

from synthtab.io.definition import Engine, TableDefinition
from synthtab.io.sql.reflection import duckdb, mysql, postgresql, sqlite
from synthtab.io.sql.reflection.catalog import Catalog

ENGINES = {"sqlite": sqlite, "postgresql": postgresql, "mysql": mysql, "duckdb": duckdb}

_BOOKKEEPING = re.compile(
    r"(?i)alembic_version\w*|ar_internal_metadata|android_metadata|room_master_table"
    r"|databasechangelog(lock)?|flyway_schema_history|goose_db_version|atlas_schema_revisions"
    r"|sequelize(meta|data)|typeorm_metadata|migrate_version|south_migrationhistory|phinxlog"
    r"|_*(ef)?migrations?history|schema_?(versions?|info)|(doctrine_)?migration_versions"
    r"|_*(django|schema|data|prisma|knex|sqlx|drizzle|diesel_schema|gorp|seaql|kysely|mikro_orm"
    r"|yoyo|pg)_?migrations?(_lock)?|_yoyo_(log|version)|yoyo_lock|_litestream_(seq|lock)"
)
# Laravel, TypeORM and Yii use a name that a table of birds might have too.
_MIGRATION_COLUMNS = {"id", "migration", "batch", "timestamp", "name", "version", "apply_time"}


def reflect(connection: sa.Connection) -> dict[str, TableDefinition]:
    """The tables by title, less those that a migration tool keeps for itself."""
    catalog = read_catalog(connection)
    return catalog.of([name for name, table in catalog.tables.items() if not is_bookkeeping(table)])


def read_catalog(connection: sa.Connection) -> Catalog:
    return cast(Catalog, ENGINES[cast(Engine, connection.dialect.name)].read_catalog(connection))


def is_bookkeeping(table: TableDefinition) -> bool:
    if table.name.lower() in ("migration", "migrations"):
        return all(column.name.lower() in _MIGRATION_COLUMNS for column in table.columns)
    return bool(_BOOKKEEPING.fullmatch(table.name))
