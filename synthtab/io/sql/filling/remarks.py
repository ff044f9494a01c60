"""What the user is told before a database is filled."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from synthtab.core.notices import by_table
from synthtab.io.definition import TableDefinition
from synthtab.io.sql.filling.loaders import Loader
from synthtab.io.sql.filling.target import Targets

_KIND_AND_NAME = re.compile(
    r"(\w+ (?:UPDATE )?of|virtual table|exclusion constraint|\w*) ?(.*)", re.S
)


def left_behind(tables: Sequence[TableDefinition], extensions: Container[str]) -> Iterator[str]:
    """What this copy does not get, kind by kind. It can have these `extensions`."""
    names = defaultdict(list)
    wanted = (title.rpartition(".")[2] for table in tables for title in table.extensions)
    left = [f"extension {name}" for name in wanted if name not in extensions]
    for what in dict.fromkeys([*(what for table in tables for what in table.left_behind), *left]):
        kind, name = _KIND_AND_NAME.findall(what)[0]
        names[kind].append(repr(name))
    if names:
        kinds = (f"{kind} {', '.join(each)}" for kind, each in names.items())
        yield f"Not carried over: {'; '.join(kinds)}."


def losses(lost: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The parts that each table loses in this destination."""
    parts = defaultdict(list)
    for title, what in lost:
        parts[title].append(what)
    return by_table((title, f"not carried over: {'; '.join(parts[title])}.") for title in parts)


def on_targets(targets: Targets, loader: Loader, may_replace: bool) -> Iterator[str]:
    events = ["INSERT", "DELETE"] if may_replace else ["INSERT"]
    found = []
    for title, target in targets.items():
        if target.is_new:
            own = {} if target.name in (title, target.definition.name) else {title: target.name}
            changed = [(old, new) for old, new in (own | dict(target.names)).items() if old != new]
            found += [(title, f"{old!r} is called {new!r} there.") for old, new in changed]
        else:
            triggers = loader.triggers(target, events)
            found += [(title, f"the trigger {name!r} will fire.") for name in sorted(triggers)]
            left = (what for what in target.definition.left_behind if what.startswith("exclusion"))
            found += [
                (title, f"the copy is not held to the {what}, so it may fail.") for what in left
            ]
        for name in target.blanked:
            found.append(
                (title, f"{name!r} stays blank, as it refers to a table that is not filled.")
            )
    return by_table(found)
