"""Each check passes fresh real subjects, and fails a copy that is wrong in its way."""

import numpy as np
import pandas as pd
import pytest

from synthtab.core.errors import SynthtabError
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile
from synthtab.evaluation.database.children import compare_children
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.detection import detect
from synthtab.evaluation.database.keys import check_keys
from synthtab.evaluation.database.privacy import attack_subjects
from synthtab.evaluation.database.rules import check_rules
from synthtab.evaluation.database.tables import judge_table
from synthtab.evaluation.database.ties import compare_ties
from tests.evaluation.database.shop import (
    FRESH,
    HOLDOUT,
    REAL,
    beside,
    changed,
    disguised,
    mixed,
    rekeyed,
    shop,
    shuffled,
)

ORDERS, LINES, LOANS, STAFF = (FRESH[name] for name in ("orders", "lines", "loans", "staff"))
APART = shuffled(FRESH, "customers", "segment", "income", "joined")


def faults(results):
    return [one for one in results if one.status in ("warn", "fail")]


def first_as(column, value):
    return column.mask(column.index == 0, value)


@pytest.mark.parametrize(
    ("table", "columns", "promise"),
    [
        ("lines", {"order_id": first_as(LINES.order_id, 7)}, "found"),
        ("lines", {"line_id": first_as(LINES.line_id, LINES.line_id[1])}, "key"),
        ("lines", {"product_id": 1}, "unique"),
        ("loans", {"customer_id": LOANS.customer_id[0]}, "unique"),
        ("orders", {"staff_id": STAFF.staff_id[0]}, "filled"),
        ("staff", {"boss_id": np.roll(STAFF.staff_id, 1)}, "ends"),
    ],
)
def test_a_broken_key_fails(table, columns, promise):
    found = faults(check_keys(beside(changed(FRESH, table, **columns))))
    assert [(one.table, one.promise, one.status) for one in found] == [(table, promise, "fail")]


def test_the_lines_of_an_order_that_has_no_table_must_agree():
    def flat(frames):
        return {"lines": frames["lines"].merge(frames["orders"].drop(columns="staff_id"))}

    profile = DatabaseProfile(flat(REAL), DatabaseOptions())
    for copy, broken in ((flat(FRESH), []), (shuffled(flat(FRESH), "lines", "date"), [("date",)])):
        found = faults(check_keys(Databases(profile, copy, {}, seed=0)))
        assert [one.columns for one in found] == broken


def test_losing_most_of_a_rare_child_does_not_pass():
    found = faults(compare_children(beside(FRESH | {"loans": LOANS[::4]})))
    assert [one.link.table for one in found] == ["loans"]
    assert found[0].childless.synthetic > 0.9 > found[0].childless.real


def test_children_dealt_out_evenly_fail():
    even = np.resize(FRESH["customers"].customer_id, len(ORDERS))
    picks = np.resize(np.arange(40), len(LINES))
    copy = changed(changed(FRESH, "orders", customer_id=even), "lines", product_id=picks)
    found = {one.link.parent for one in faults(compare_children(beside(copy)))}
    assert found == {"customers", "products"}


def test_a_larger_copy_has_as_many_children():
    assert not faults(compare_children(beside(shop(1500, 3))))


@pytest.mark.parametrize(
    ("copy", "between"),
    [
        (shuffled(FRESH, "lines", "order_id"), ("lines", "orders")),
        (shuffled(FRESH, "loans", "owed"), ("loans", "customers")),
        (shuffled(FRESH, "lines", "product_id"), ("lines", "products")),
        (APART, ("customers", None)),
    ],
)
def test_children_under_random_parents_lose_their_ties(copy, between):
    grades = {(one.table, one.parent): one.status for one in compare_ties(beside(copy))}
    assert grades[between] == "fail"


def test_totals_that_do_not_add_up_fail():
    worst = check_rules(beside(changed(FRESH, "orders", total=ORDERS.total + 1)))[0]
    assert (worst.table, worst.result.status, worst.result.synthetic) == ("orders", "fail", 1)
    assert "sum(lines.amount)" in worst.result.rule


def test_the_detectors_say_what_gives_shuffled_tables_away():
    databases = beside(APART)
    rows, _ = detect(databases, "orders", databases.families("orders", 2000))
    assert rows.result.status == "fail"
    assert rows.result.clues[0].feature == "orders.date − customers.joined"
    _, families = detect(databases, "customers", None)
    assert families.result.status in ("warn", "fail")


@pytest.mark.parametrize(
    ("disguise", "attack"), [(rekeyed, "subject_equals"), (disguised, "subject_copies")]
)
def test_one_leaked_subject_in_five_fails_even_without_a_holdout(disguise, attack):
    found = attack_subjects(beside(mixed(disguise(REAL), 75), {}), "customers")
    assert found.status == "fail"
    assert attack in [one.name for one in found.attacks if one.status == "fail"]


@pytest.mark.parametrize("holdout", [{}, REAL])
def test_without_unseen_subjects_privacy_is_untested(holdout):
    assert attack_subjects(beside(FRESH, holdout), "customers").status == "untested"


@pytest.mark.parametrize(
    "staff",
    [
        REAL["staff"],
        rekeyed(REAL)["staff"].assign(email=REAL["staff"].email),
        STAFF.assign(email=first_as(STAFF.email, REAL["staff"].email[0])),
    ],
)
def test_three_real_people_fail_and_so_does_one_real_address(staff):
    assert judge_table(beside(FRESH | {"staff": staff}), "staff", None).privacy == "fail"


def test_a_reference_table_counts_as_copied_in_any_order_but_not_if_changed():
    products = FRESH["products"]
    assert beside(FRESH | {"products": products[::-1].astype(str)}).is_copied("products")
    assert not beside(changed(FRESH, "products", price=products.price + 1)).is_copied("products")


def test_a_table_of_its_own_must_keep_its_size_or_grow_with_the_others():
    databases = beside(FRESH | {"products": FRESH["products"][:5], "staff": STAFF[:0]})
    assert [judge_table(databases, name, None).status for name in ("products", "staff")] == [
        "fail"
    ] * 2


def test_a_holdout_must_have_its_subjects_whole():
    with pytest.raises(SynthtabError, match="no table 'loans'"):
        beside(FRESH, {name: frame for name, frame in HOLDOUT.items() if name != "loans"})
    with pytest.raises(SynthtabError, match="lacks the column 'owed'"):
        beside(FRESH, HOLDOUT | {"loans": HOLDOUT["loans"].drop(columns="owed")})


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_link_that_takes_each_copied_row_once_is_set_aside_like_a_key(is_copy):
    rng = np.random.default_rng(0)
    cities = pd.DataFrame({"city_id": np.arange(300), "area": rng.normal(50, 9, 300).round(1)})

    def homes(columns):
        cells = {"home_id": np.arange(300), "city_id": rng.permutation(300), "open": "yes"}
        return pd.DataFrame(cells | {name: rng.integers(9999, size=300) for name in columns})

    real = homes(["rent", "size"] * is_copy)
    sides = real[:270], real[:270] if is_copy else homes([]), real[270:]
    seen, made, held = ({"cities": cities, "homes": side} for side in sides)
    profile = DatabaseProfile(seen, DatabaseOptions(copy=("cities",)))
    attacks = attack_subjects(Databases(profile, made, held, 0), "homes")
    assert (attacks.status == "fail") == is_copy
