"""All that is known of a database before a row is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from synthtab.core.errors import SynthtabError
from synthtab.io.definition import TableDefinition


@dataclass
class Catalog:
    default_schema: str | None = None
    tables: dict[str, TableDefinition] = field(default_factory=dict)
    views: dict[str, TableDefinition] = field(default_factory=dict)  # with no columns
    passed_over: list[str] = field(default_factory=list)
    left_behind: list[str] = field(default_factory=list)  # what belongs to no one table
    notices: dict[str, str] = field(default_factory=dict)  # for whoever reads these tables

    def schema(self, name: str | None) -> str | None:
        return None if name == self.default_schema else name

    def title(self, schema: str | None, name: str) -> str:
        return TableDefinition(name, (), schema=self.schema(schema)).title

    def add(self, table: TableDefinition) -> None:
        if self.tables.setdefault(table.title, table) is not table:
            raise SynthtabError(f"Two tables would both be called {table.title!r}. Rename one.")

    def add_view(self, schema: str | None, name: str) -> None:
        view = TableDefinition(name, (), schema=self.schema(schema))
        self.views[view.title] = view
        self.left_behind.append(f"view {view.title}")

    def leave(self, title: str, what: str) -> None:
        """It is noted with its table, if there is such a table."""
        if table := self.tables.get(title):
            self.tables[title] = replace(table, left_behind=(*table.left_behind, what))
        else:
            self.left_behind.append(what)

    def of(self, titles: Sequence[str]) -> dict[str, TableDefinition]:
        """The first of these tables tells of what belongs to none."""
        tables = {title: self.tables[title] for title in titles}
        for title in titles[:1]:
            left = (*tables[title].left_behind, *dict.fromkeys(self.left_behind))
            tables[title] = replace(tables[title], left_behind=left)
        return tables


def execute(connection: sa.Connection, sql: str) -> Any:
    """No % or : in it is taken for a parameter."""
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
