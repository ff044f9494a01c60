"""Copying rows from one database to another, as they are."""

from contextlib import closing

from synthtab.io import open_sink, open_source
from synthtab.io.sql.url import location

ENGINES = ("sqlite", "postgresql", "mysql", "duckdb")


def read(url):
    with closing(open_source(location(url))) as source:
        return {name: source.read(name) for name in source.tables}


def sink_for(tables, url, **options):
    return open_sink(location(url), {name: t.dialect for name, t in tables.items()}, **options)


def blocks_of(tables):
    """Children before parents, and the last rows first."""
    frames = {name: table.frame for name, table in reversed(tables.items())}
    return [
        {name: frame[part] for name, frame in frames.items()} for part in (slice(1, None), slice(1))
    ]


def copy(tables, url, **options):
    """Returns the notices as one text."""
    sink = sink_for(tables, url, **options)
    return "\n".join([*sink.notices, *sink.write(blocks_of(tables))])


def rows(tables):
    return {
        name: sorted(t.frame.astype(object).fillna("∅").map(str).values.tolist())
        for name, t in tables.items()
    }
