import datetime as dt
import itertools

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import servers
from tests.database.conforming.loading import conform, definitions_in, load

TEXTS = st.sampled_from(
    ["a", "A", "b ", "ann.lee@example.com", "K-1234567", "Lorem ipsum dolor", ""]
)
DAYS = st.datetimes(dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 2))
KINDS = {
    "SMALLINT": (
        st.integers(-2, 3) | st.just(10**6),
        "Int64",
        ["{} > 0", "{} % 2 = 0", "{} IN (1, 7)"],
    ),
    "DECIMAL(3, 1)": (st.floats(-200, 200), float, ["{} BETWEEN 1 AND 2", "{} <> 0"]),
    "VARCHAR(6)": (TEXTS, object, ["{} LIKE 'x%'", "length({}) > 3", "{} IN ('a', 'q')"]),
    "TIMESTAMP(0)": (DAYS, "M8[us]", ["{} > '2020-01-01 12:00:00'"]),
    "BOOLEAN": (st.booleans(), "boolean", ["{}"]),
}
ACROSS = [
    "(a IS NULL) = (b IS NULL)",
    "a IS NOT NULL OR b IS NOT NULL",
    "b IS NULL OR id IS NOT NULL",
]
_numbers = itertools.count()


@st.composite
def cases(draw):
    """A parent and its child, each with a key and two more columns, in two blocks."""
    key, number = draw(st.sampled_from(["SMALLINT", "VARCHAR(6)"])), next(_numbers)
    script, blocks = [], [{}, {}]
    for table in (f"parent{number}", f"child{number}"):
        kinds = {"id": key} | {name: draw(st.sampled_from(list(KINDS))) for name in "ab"}
        parts = [
            f"{n} {kind} {draw(st.sampled_from(['NULL', 'NOT NULL']))}" for n, kind in kinds.items()
        ]
        checks = [check.format(n) for n, kind in kinds.items() for check in KINDS[kind][2]]
        extras = [f"CHECK ({check})" for check in checks + ACROSS]
        extras += ["UNIQUE (a)", "UNIQUE (a, b)", "UNIQUE (id, b)"] * 2
        parts += draw(st.lists(st.sampled_from(extras), max_size=3, unique=True))
        parts += [f"FOREIGN KEY (id) REFERENCES parent{number} (id)" if script else "UNIQUE (id)"]
        script.append(f"CREATE TABLE {table} ({', '.join(parts)})")
        for block in blocks:
            size = draw(st.integers(0, 5))
            cells = {
                n: st.lists(KINDS[k][0] | st.none(), min_size=size, max_size=size)
                for n, k in kinds.items()
            }
            block[table] = pd.DataFrame(
                {n: pd.Series(draw(cells[n]), dtype=KINDS[k][1]) for n, k in kinds.items()}
            )
    return ";\n".join(script), blocks


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_any_rows_load_and_a_second_pass_changes_nothing(new_database, engine):
    url = new_database(engine)

    @settings(max_examples=8)
    @given(cases(), st.booleans())
    def check(case, cover_enums):
        script, blocks = case
        servers.run(url, script)
        try:
            loaded = load(url, *blocks, cover_enums=cover_enums)
            again = conform([definitions_in(url)], loaded.tables)
        finally:
            servers.run(url, ";\n".join(f"DROP TABLE {name}" for name in reversed(blocks[0])))
        assert not again.notices
        for name, frame in loaded.tables.items():
            assert frame.dtypes.equals(blocks[0][name].dtypes)
            assert again[name].equals(frame)

    check()
