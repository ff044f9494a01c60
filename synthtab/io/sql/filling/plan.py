"""What will be created and filled. All that can be refused is refused here, before any work."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO

from synthtab.core.errors import SynthtabError
from synthtab.core.wording import joined
from synthtab.io.definition import ForeignKeyDefinition, TableDefinition
from synthtab.io.sql.errors import plain_errors
from synthtab.io.sql.filling import existing, remarks
from synthtab.io.sql.filling.links import linked
from synthtab.io.sql.filling.loaders import Loader
from synthtab.io.sql.filling.salvage import salvaged
from synthtab.io.sql.filling.spool import Spool
from synthtab.io.sql.filling.syntax import UnreadableError
from synthtab.io.sql.filling.target import Target, Targets, fitted_name
from synthtab.io.sql.filling.translation import Translation, describe
from synthtab.io.sql.reflection import read_catalog
from synthtab.io.tables import explained


class Plan:
    """A table that is `wanted` with no definition is only looked for, and must be empty."""

    def __init__(
        self, loader: Loader, wanted: Mapping[str, TableDefinition | None], may_replace: bool
    ) -> None:
        self._may_replace, self._engine = may_replace, loader.url.engine
        self._lost: list[tuple[str, str]] = []
        catalog = read_catalog(loader.connection)
        places = self._places(wanted, catalog.default_schema)
        titles = existing.matched(
            {t: catalog.title(*at) for t, at in places.items()}, catalog.tables
        )
        old, self.others = existing.existing_targets(catalog.tables, titles, wanted, self._engine)
        with explained(f"Cannot write {loader.url}"):
            self.targets = {title: existing.fitting(old[title], wanted) for title in old}
        if self.emptied(loader):
            loader.empty(list(self.targets.values()), "WHERE 1 = 0")  # to try the right
        present = loader.present()
        for title, table in wanted.items():
            if table and title not in old:
                table = existing.titled(table, title)
                self.targets[title] = self._new(table, places[title], present.types)
        self.targets = {title: self.targets[title] for title in wanted if title in self.targets}
        self._translated = {
            t for t, table in wanted.items() if table and table.engine != self._engine
        }
        self._link()
        if all(wanted.values()):
            self._rehearse(loader)
        new = [table for title, table in wanted.items() if table and title not in old]
        self.notices = [
            *remarks.left_behind(new, present.extensions),
            *remarks.losses(self._lost),
            *remarks.on_targets(self.targets, loader, may_replace),
            *loader.caveats(self.targets),
        ]

    def emptied(self, loader: Loader) -> list[str]:
        """The tables that hold rows, if those may be deleted."""
        full = []
        for target in (target for target in self.targets.values() if not target.is_new):
            with loader.about(target):
                full += [target.title] * loader.holds_rows(target.sql)
        if full and not self._may_replace:
            raise SynthtabError(
                f"Cannot write {loader.url}: there are rows in {joined(list(map(repr, full)))} "
                "already. Give --replace to delete them, or name another database."
            )
        for each in loader.referrers(self.targets, self.others) if full else ():
            if each.blocks_always or loader.holds_rows(each.table, each.columns):
                raise SynthtabError(
                    f"Cannot write {loader.url}: the table {each.table} refers to {each.parent!r}, "
                    "and is not among those that would be replaced. Include it, or "
                    f"{'drop' if each.blocks_always else 'empty'} it yourself."
                )
        return full

    def _places(
        self, wanted: Mapping[str, TableDefinition | None], usual: str | None
    ) -> dict[str, tuple[str | None, str]]:
        """The schema and the name of each. Where a database has no schemas, a name has both."""
        schemas: dict[str | None, dict[str, str]] = defaultdict(dict)
        for title, table in wanted.items():
            own = existing.titled(table or TableDefinition(title, ()), title)
            if own.schema and self._engine in ("postgresql", "duckdb"):
                schema = None if own.schema == usual else fitted_name(own.schema, self._engine)
                schemas[schema][title] = own.name
            else:
                schemas[None][title] = title
        places: dict[str, tuple[str | None, str]] = {}
        for schema, names in schemas.items():
            spelled = existing.own_names(names.values(), self._engine)
            places |= {title: (schema, spelled[name]) for title, name in names.items()}
        return places

    def _new(
        self,
        table: TableDefinition,
        place: tuple[str | None, str],
        types: Mapping[str, tuple[str, ...]],
    ) -> Target:
        """An enum that the destination has already keeps its own values."""
        translation = Translation(table, self._engine)
        self._lost += [(table.title, what) for what in translation.lost]
        columns = tuple(
            replace(c, type=replace(c.type, values=types.get(c.type.enum or "") or c.type.values))
            for c in translation.definition.columns
        )
        definition = replace(translation.definition, columns=columns, left_behind=())
        names = existing.own_names((column.name for column in columns), self._engine)
        return Target(definition, self._engine, *place, names, is_new=True, given=tuple(names))

    def _link(self) -> None:
        self.targets, lost = linked(self.targets, self._translated)
        self._lost += lost

    def _rehearse(self, loader: Loader) -> None:
        """Each part that the destination refuses is left out. Any other failure is raised."""
        if _objection(loader, self.targets, self.others):
            new = [title for title, target in self.targets.items() if target.is_new]
            for title in new:
                self._salvage(loader, self.targets[title])
            self._link()
            for title in new if _objection(loader, self.targets, self.others) else ():
                self._salvage_keys(loader, self.targets[title])
            _rehearsed(loader, self.targets, self.others)

    def _salvage(self, loader: Loader, target: Target) -> None:
        def objection(table: TableDefinition) -> str | None:
            alone = _with_keys(replace(target, definition=table))
            return _objection(loader, {target.title: alone}, {})

        definition, lost = salvaged(target.definition, self._engine, objection)
        self.targets[target.title] = replace(target, definition=definition)
        self._lost += [(target.title, what) for what in lost]

    def _salvage_keys(self, loader: Loader, target: Target) -> None:
        def objection(key: ForeignKeyDefinition) -> str | None:
            parent = self.targets[key.parent]
            pair = {key.parent: _with_keys(parent), target.title: _with_keys(target, key)}
            return None if key in target.undeclared else _objection(loader, pair, {})

        kept = []
        for key in target.definition.foreign_keys:
            if not (cause := objection(key)):
                kept.append(key)
            elif objection(plain := replace(key, on_delete=None, on_update=None)):
                self._lost.append((target.title, f"{describe(key)} ({cause})"))
            else:
                kept.append(plain)
                self._lost.append((target.title, f"the actions of {describe(key)} ({cause})"))
        self.targets[target.title] = replace(
            _with_keys(target, *kept), undeclared=target.undeclared
        )


def _with_keys(target: Target, *keys: ForeignKeyDefinition) -> Target:
    definition = replace(target.definition, foreign_keys=keys)
    return replace(target, definition=definition, undeclared=())


def _rehearsed(loader: Loader, targets: Targets, others: Targets) -> None:
    try:
        with plain_errors(loader.url):
            loader.fill(targets, others, Spool(BytesIO()), ())
    except UnreadableError:
        raise SynthtabError(f"Database {loader.url}: its SQL cannot be read.") from None
    finally:
        loader.roll_back()


def _objection(loader: Loader, targets: Targets, others: Targets) -> str | None:
    try:
        _rehearsed(loader, targets, others)
    except SynthtabError as error:
        if loader.connection.invalidated:
            raise
        return str(error).partition(f"{loader.url}: ")[2].rstrip(".") or str(error)
    return None
