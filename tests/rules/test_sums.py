"""One-hot groups, long sums, times across midnight, and formulas in 32-bit floats."""

import numpy as np
import pandas as pd
import pytest

from synthtab import Synthesizer
from synthtab.core.errors import SynthtabError
from synthtab.rules.syntax import parse_rules
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile

ROWS = 600


def found(table, keep=()):
    """The rules as text, which reads back as the same."""
    profile = TableProfile(table, SchemaOptions(Overrides(rules=keep)))
    texts = list(map(str, profile.rules))
    assert [str(parse_rules(text, profile.schema.measures)[0]) for text in texts] == texts
    return texts


def copy_of(table):
    return Synthesizer(seed=0, max_time=0).fit(table).sample(300)


def dummies(prefix, width, seed, **options):
    labels = np.random.default_rng(seed).integers(width, size=ROWS)
    return pd.get_dummies(labels, prefix=prefix, **options)


def clock(minutes):
    return [f"{each // 60 % 24:02d}:{each % 60:02d}" for each in minutes]


def test_one_hot_groups_are_found_in_any_order_and_kept():
    groups = [dummies("a", 12, 0), dummies("b", 7, 1, dtype=int), dummies("c", 6, 2).iloc[:, 1:]]
    table = pd.concat(groups, axis=1).sample(frac=1, axis=1, random_state=0)
    assert sorted(text.split("(")[0] for text in found(table)) == ["at_most_one", "one", "one"]
    out = copy_of(table)
    assert [set(out[group.columns].sum(axis=1)) for group in groups] == [{1}, {1}, {0, 1}]


def test_flags_that_are_only_rare_are_no_group():
    flags = np.random.default_rng(0).random((ROWS, 20)) < 0.03
    assert found(pd.DataFrame(flags).add_prefix("f")) == []


@pytest.mark.parametrize(("width", "decimals"), [(12, 2)])
def test_rounded_shares_add_up(width, decimals):
    shares = np.random.default_rng(0).dirichlet([2] * width, ROWS).round(decimals)
    out = copy_of(pd.DataFrame(shares).add_prefix("s"))
    assert (out.sum(axis=1) - 1).abs().max() <= width / 2 * 10**-decimals
    assert out.min().min() >= 0


def test_a_total_may_have_many_parts():
    table = pd.DataFrame(np.random.default_rng(0).integers(100, size=(ROWS, 9))).add_prefix("p")
    assert f"total = {' + '.join(table)}" in found(table.assign(total=table.sum(axis=1)))


def test_a_shift_may_end_after_midnight():
    rng = np.random.default_rng(0)
    start, work, rest = (rng.integers(most, size=ROWS) for most in (1440, 600, 60))
    table = pd.DataFrame({"start": clock(start), "work": work, "end": clock(start + work)})
    assert found(table) == ["end = start + 60 * work mod 1 day"]
    out = copy_of(table)
    starts = out.start.str[:2].astype(int) * 60 + out.start.str[3:].astype(int)
    assert out.end.tolist() == clock(starts + out.work)
    assert (out.end < out.start).mean() > 0.1
    table = table.assign(work=(work / 60).round(2), rest=rest, end=clock(start + work + rest))
    assert found(table)[0].startswith("end = 60 * rest + start + 3600 * work mod 1 day within")


def test_formulas_hold_on_32_bit_floats():
    a, b = np.random.default_rng(0).gamma(2, 20, (2, ROWS)).round(2).astype(np.float32)
    table = pd.DataFrame({"a": a, "b": b, "total": a + b, "gap": a - b, "area": a * b})
    assert {"total = a + b", "gap = a - b", "area = a * b"} <= set(found(table))
    assert "total = a + b" in found(table, keep=("total = a + b",))
    out = copy_of(table)
    assert np.allclose(out.total, out.a + out.b, rtol=5e-7, atol=0)
    assert np.allclose(out.area, out.a * out.b, rtol=5e-7, atol=0)
    profile = TableProfile(table, SchemaOptions())
    assert not any(rule.broken(profile.schema.parse(out)).any() for rule in profile.rules)


@pytest.mark.parametrize(
    "text", ["one(a) = 1", "one(a, b)", "a = b + t mod 1 day", "t = a * b mod 1 day", "t = a mod 7"]
)
def test_bad_groups_and_clocks_are_refused(text):
    with pytest.raises(SynthtabError, match="Cannot read the rule"):
        parse_rules(text, {"a": "number", "b": "number", "t": "seconds"})
