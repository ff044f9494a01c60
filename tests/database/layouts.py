"""Finding a layout, and reading it in a test."""

from synthtab.core.records import from_json, to_json
from synthtab.database.finding import find_layout
from synthtab.database.layout import Layout
from synthtab.database.options import DatabaseOptions


def found(frames, **options):
    return find_layout(frames, DatabaseOptions(**options))


def short(name):
    return name.replace("olist_", "").replace("_dataset", "")


def links_of(layout):
    return {short(f"{link.name} {link.role} {link.parent}") for link in layout.links}


def copied(layout):
    return {short(name) for name, each in layout.tables.items() if each.copied}


def check_sound(layout):
    """What all that follows relies on."""
    order = list(layout.tables)
    assert from_json(Layout, to_json(layout)) == layout
    assert len({link.name for link in layout.links}) == len(layout.links)
    for link in layout.links:
        own, parent = layout.tables[link.table], layout.tables[link.parent]
        assert link.reason
        assert link.role == "late" or order.index(link.parent) < order.index(link.table)
        assert parent.copied >= own.copied
        assert not (link.role == "owner" and parent.copied)
        assert set(link.keys) in map(set, (parent.key, *parent.unique))
        assert len(layout.links_from(link.table, "owner")) <= 1
        assert all(layout.link(name).role in ("owner", "reference") for name in link.via)
