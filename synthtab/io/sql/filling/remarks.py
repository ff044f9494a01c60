"""What the user is told before a database is filled."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from synthtab.core.notices import by_table
from synthtab.io.definition import TableDefinition
from synthtab.io.sql.filling.loaders import Loader
from synthtab.io.sql.filling.target import Targets

_KIND_AND_NAME = re.compile(
    r"(\w+ (?:UPDATE )?of|virtual table|exclusion constraint|\w*) ?(.*)", re.S
)


def left_behind(tables: Iterable[TableDefinition]) -> Iterator[str]:
    """What no copy gets, kind by kind."""
    names = defaultdict(list)
    for what in dict.fromkeys(what for table in tables for what in table.left_behind):
        kind, name = _KIND_AND_NAME.findall(what)[0]
        names[kind].append(repr(name))
    if names:
        kinds = (f"{kind} {', '.join(each)}" for kind, each in names.items())
        yield f"Not carried over: {'; '.join(kinds)}."


def losses(lost: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each part that a table loses in this destination."""
    return by_table((title, f"not carried over: {what}.") for title, what in lost)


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
        for name in target.blanked:
            found.append(
                (title, f"{name!r} stays blank, as it refers to a table that is not filled.")
            )
    return by_table(found)
