"""The findings say what a person would see in the two tables, and no more."""

import numpy as np
import pandas as pd
import pytest

from synthtab.core.cells import Cells
from synthtab.evaluation.fidelity.bands import in_order
from synthtab.evaluation.fidelity.columns import compare_columns
from synthtab.evaluation.fidelity.pairs import compare_pairs, moments
from synthtab.evaluation.fidelity.rules import check_rule
from synthtab.evaluation.grades import Estimate
from synthtab.evaluation.intake import build_study
from synthtab.evaluation.privacy.identifiers import graded_overlap
from synthtab.evaluation.privacy.risk import graded
from synthtab.evaluation.study import Study
from synthtab.evaluation.verdicts import differences
from synthtab.evaluation.verdicts.privacy import attack_check
from synthtab.rules import Lookup, parse_rules
from synthtab.rules.terms import Term
from tests.evaluation.people import judged, parsed
from tests.identifiers import samples


def studied(real, synthetic):
    return build_study(*parsed(real, synthetic), 5, 0)[0]


def compared(real, synthetic):
    study = studied(real, synthetic)
    return compare_columns(study, study, dict.fromkeys(study.measures, ""), ())


def labelled(*tables):
    rows = [{name: Cells.of_labels(t[name]) for name in t} for t in (*tables, tables[0][:0])]
    subjects = [np.arange(len(table)) for table in (*tables, ())]
    return Study.of(dict.fromkeys(tables[0], "category"), rows, subjects)


@pytest.mark.parametrize(
    ("name", "spoil", "said"),
    [
        ("age", lambda age: age + 12, "is about 12 too high: its mean is 6"),
        ("age", lambda age: age - 12, "is about 12 too low"),
        ("income", lambda income: income * 100, "is about 100 times too high"),
        ("age", lambda age: age // 4 + 37, "is spread differently: 100% of the synthetic rows"),
        ("plan", lambda plan: plan.mask(plan.index % 2 == 0, "max"), "synthetic rows are “max”"),
    ],
)
def test_a_column_says_how_it_differs(real, name, spoil, said):
    (column,) = compared(real[[name]], spoil(real[name]).to_frame())
    assert said in differences.difference(column)


def test_dates_are_late_by_days():
    days = pd.to_timedelta(np.random.default_rng(0).integers(0, 300, 500), "D")
    real = pd.DataFrame({"paid": pd.Timestamp("2021-01-01") + days})
    (column,) = compared(real, real + pd.Timedelta(days=90))
    assert "is about 90 days too late: its mean is 2021-0" in differences.difference(column)


def test_whole_rows_come_before_a_key_and_a_shift_is_in_the_headline(real, fresh):
    keyed = real.assign(email=[f"zq{row}@mail.test.org" for row in real.index])
    older = fresh.assign(age=fresh.age + 14, email=[f"x{row}@example.com" for row in fresh.index])
    result = judged(keyed[:300], pd.concat([older[:270], keyed[:30]]))
    assert result.headlines.privacy.startswith("Do not share it. 10% of the synthetic rows are cop")
    assert result.findings[1].columns == ("email",)
    assert "too high" in result.headlines.fidelity
    assert sum("too high" in finding.text for finding in result.findings) == 1


def test_a_lost_label_warns_and_is_named_only_if_it_is_common(real, fresh):
    plans = real.plan.mask(real.index < 24, "gold").mask(real.index < 4, "bespoke")
    (column,) = compared(plans.to_frame(), fresh[["plan"]])
    assert (column.status, column.problem) == ("warn", "lost")
    assert differences.loss(column) == "never has “gold”, which 2.5% of the real rows have."
    (copied,) = compared(plans.to_frame(), plans.to_frame())
    assert (copied.labels.unchanged, copied.labels.unchanged_rare) == (5, 1)
    assert "bespoke" not in repr((column, copied))


def test_a_label_that_chance_could_lose_is_named_and_passes(real, fresh):
    (column,) = compared(real.plan.mask(real.index < 6, "gold").to_frame(), fresh[["plan"]])
    assert (column.status, column.labels.commonest_lost) == ("pass", ("gold",))


def products(seed):
    codes = np.random.default_rng(seed).integers(0, 900, 3000)
    return pd.DataFrame({"code": [f"P{c}" for c in codes], "name": [f"item {c}" for c in codes]})


def test_a_large_distance_is_no_plain_pass_and_order_follows_the_distance(real, fresh):
    study = labelled(*(products(seed).assign(plan=["a", "b"] * 1500) for seed in (0, 1)))
    columns = compare_columns(study, study, dict.fromkeys(study.measures, ""), ())
    assert [(c.status, c.unclear) for c in columns] == [("pass", True)] * 2 + [("pass", False)]
    distances = [column.distance for column in compared(real, fresh)]
    assert distances == sorted(distances, reverse=True)


def test_relations_that_seem_lost_are_no_plain_pass():
    def table(size, seed, tie):
        a, b = np.random.default_rng(seed).normal(size=(2, size))
        return pd.DataFrame({"a": a, "b": tie * a + b}).round(2)

    results = judged(table(200, 0, 0.4), table(200, 1, 0), table(20, 2, 0.4))
    (check,) = (each for each in results.checks if each.section == "pairs")
    assert (check.status, check.unclear) == ("pass", True)


def test_the_commonest_few_of_many_labels_do_not_grade_a_pair():
    real = products(0)
    commonest = real.code.value_counts().index[0]
    swamped = pd.concat([products(1), *[real[real.code == commonest]] * 3])
    study = labelled(*(t.assign(row=list(map(str, range(len(t))))) for t in (real, swamped)))
    pairs = compare_pairs(study, moments(study, study.real))
    assert pairs.worst[0].gap - pairs.worst[0].allowance > 0.2
    assert pairs.worst[0].status == "pass"


def test_a_lookup_tells_what_it_covers_and_how_many_rows_stray():
    pairs = [("Paris", "1")] * 40 + [("Paris", "2")] * 30 + [("Nice", "3")] * 26
    table = pd.DataFrame(pairs + [("Eze", "4")] * 3 + [("Eze", "5")], columns=["city", "code"])
    rule = Lookup(Term("city"), Term("code"), tuple(dict.fromkeys(pairs)))
    result = check_rule(labelled(table, table), rule)
    assert (result.real, result.covers, result.real_strays) == (0, 0.96, 0.31)


def test_a_lookup_that_unlisted_keys_break_warns():
    real = products(0)
    rule = Lookup(Term("code"), Term("name"), (("P1", "item 1"),))
    mixed = real.assign(name=products(1).name)[real.code != "P1"]
    assert check_rule(labelled(real, products(1)), rule).status == "pass"
    assert check_rule(labelled(real, mixed), rule).status == "warn"


@pytest.mark.parametrize(
    ("text", "covered"),
    [
        ("spend <= income", lambda t: t.spend.notna()),
        ("age >= 18", lambda t: t.age.notna()),
        ('if plan = "max" then age < income', lambda t: t.plan == "max"),
        ('if plan = "max" then left = "no"', lambda t: t.plan == "max"),
    ],
)
def test_a_rule_covers_the_rows_that_could_break_it(real, text, covered):
    study = studied(real, real)
    (rule,) = parse_rules(text, study.measures)
    assert check_rule(study, rule).covers == covered(real).mean()


@pytest.mark.parametrize(
    "bands",
    [
        ["under 18", "18-24", "25-34", "100+", "unknown"],
        ["[0-10)", "[10-20)", "[90-100)"],
        ["<=50K", ">50K"],
        ["$0-500", "$500-1k", "$1k-5k", "$10-20k", "$1,000,000 or more"],
        ["-10 to -5", "-5 to 0", "0 to 5"],
        ["6 months", "1 year", "2 years"],
        ["Mon", "Tue", "Sat"],
        ["Low", "Medium", "High"],
    ],
)
def test_bands_keep_their_own_order(bands):
    assert in_order(bands[::-1]) == bands


def test_other_labels_stay_as_they_came():
    assert in_order(["Phones", "3M", "Art"]) == ["Phones", "3M", "Art"]


@pytest.mark.parametrize(("copied", "status"), [(0, "pass"), (0.45, "warn"), (1, "fail")])
def test_surnames_that_match_more_than_strangers_do_are_no_pass(copied, status):
    real, strangers = (samples.people(400, seed)["last"].astype(str) for seed in (1, 2))
    made = strangers.mask(strangers.index < copied * 400, real)
    identifiers = samples.schema_of(real.to_frame()).identifiers
    (found,) = graded_overlap({"last": real}, {"last": made}, identifiers, "en_US", np.arange(400))
    assert found.status == status


def test_rows_that_repeat_by_nature_are_not_called_copies():
    everyone = Estimate(1.0, 1.0, 1.0)
    figure = attack_check(graded("exact_copies", everyone, everyone)).figure
    assert figure == "none beyond chance: 100% of the real ones are alike"
