import itertools
import math
import re
from dataclasses import replace
from datetime import date
from typing import get_args

import matplotlib
import pytest

from synthtab import __version__
from synthtab.evaluation.grades import Status
from synthtab.evaluation.results import Threshold, Verdict
from synthtab.report import Ending, Origin, TrainingPoint, Treatment, render_html, render_inline
from synthtab.report.answers import answers


def test_every_state_tells_its_headlines_checks_and_findings(case, evaluation_of, html_of, parse):
    evaluation, text = evaluation_of(case), parse(html_of(case)).text
    told = [
        *vars(evaluation.headlines).values(),
        *(f"{check.name} {check.figure}" for check in evaluation.checks),
        *(part for finding in evaluation.findings for part in (finding.text, finding.advice)),
        *evaluation.notices,
    ]
    assert [sentence for sentence in told if sentence not in text] == []
    assert not re.search(r"\b(nan|inf|NaT)\b|None(?! of the)", text)


def test_every_link_leads_to_one_place_on_the_page(case, html_of, parse):
    page = parse(html_of(case))
    ids = page.attributes("id")
    assert len(ids) == len(set(ids))
    assert set(page.attributes("href")) <= {"data:,", *(f"#{name}" for name in ids)}
    assert not page.attributes("src")


@pytest.mark.parametrize(
    ("name", "use", "share"),
    [
        ("fresh", "Yes It", "Yes, on this evidence"),
        ("copy", "Yes It", "No It"),
        ("shuffled", "Not as it is", "Yes, on this evidence"),
        ("no holdout", "Partly tested", "Not known"),
        ("few rows", "Not known", "Not known"),
        ("scrambled", "Not as it is", "Yes, on this evidence"),
        ("no key", "Not as it is", "Yes, on this evidence"),
    ],
)
def test_the_two_answers_come_first(name, use, share, html_of, parse):
    opening = parse(html_of(name)).text.partition("Fidelity")[0]
    assert f"Can I use this table? {use}" in opening
    assert f"May I share it? {share}" in opening


def test_a_yes_is_qualified_where_histories_were_not_judged(html_of, parse):
    assert "histories were neither kept nor judged" in parse(html_of("independent rows")).text
    use, _ = answers(Verdict("pass", "pass", "pass"), rows_only=True)
    assert use.short == "Yes, row by row"


def test_no_answer_is_better_than_its_verdict():
    for statuses in itertools.product(get_args(Status), repeat=3):
        verdict = Verdict(*statuses)
        for answer in answers(verdict):
            grades = {getattr(verdict, area) for area in answer.areas}
            assert (answer.status == "pass") == (grades == {"pass"})
            assert (answer.status == "fail") == ("fail" in grades)
            assert grades <= {"pass", "warn"} or not answer.short.startswith("Yes")


def test_a_broken_column_says_what_is_wrong_with_it(html_of, parse):
    text = parse(html_of("broken")).text
    assert "ordered date fail The synthetic table lacks this column." in text
    assert "price number fail The synthetic column has no values." in text
    assert "plan category fail 100% of rows have a category that is not real." in text


def test_hostile_names_and_categories_stay_text(html_of, parse, hostile_texts):
    page = parse(html_of("hostile"))
    for text in hostile_texts:
        assert text in page.pieces
        assert text in page.attributes("title")
    assert not {"script", "img"} & {tag for tag, _ in page.tags}


def test_hostile_provenance_stays_text(evaluation_of, provenance, parse, hostile_texts):
    columns = tuple(Treatment(text, text, text) for text in hostile_texts)
    made = replace(provenance, device=hostile_texts[0], columns=columns, notices=hostile_texts)
    page = parse(render_html(evaluation_of("few rows"), made))
    assert [page.pieces.count(text) for text in hostile_texts] == [4] * len(hostile_texts)
    assert not {"script", "img"} & {tag for tag, _ in page.tags}


def test_eighty_columns_stay_small_and_each_has_a_link(evaluation_of, html_of, parse):
    html = html_of("wide")
    assert len(evaluation_of("wide").evidence.columns) == 80
    assert len(html.encode()) < 5_000_000
    page = parse(html)
    assert {f"#column-{n}" for n in range(1, 81)} <= set(page.attributes("href"))
    assert "24 of 80 columns" in page.text


def test_among_many_rules_the_broken_one_is_not_folded_away(evaluation_of):
    evaluation = evaluation_of("few rows")
    (kept,) = evaluation.evidence.rules
    broken = replace(kept, rule="a < b", status="fail", synthetic=0.4, broken_rows=10)
    evidence = replace(evaluation.evidence, rules=(*[kept] * 20, broken))
    html = render_html(replace(evaluation, evidence=evidence))
    assert html.index("a &lt; b") < html.index("The other 13 rules")


def test_the_sign_off_says_when_on_what_and_with_what_promise(evaluation_of, provenance, parse):
    origin = Origin("<b>orders</b>.csv", 600, date(2024, 2, 29))
    text = parse(render_html(evaluation_of("fresh"), provenance, origin=origin)).text
    for fact in (
        "Compared with <b>orders</b>.csv on 2024-02-29",
        "covers 300 rows. <b>orders</b>.csv has 600 rows in all. The 300 held-out rows",
        "Was the fit private? No.",
        "3, in 1 column. All are common",
        "What is not promised",
    ):
        assert fact in text
    assert all(plan in text.partition("Column by column")[2][:60] for plan in ("Basic", "Pro"))
    assert "Was the fit private? Not known." in parse(render_html(evaluation_of("fresh"))).text


def test_the_sign_off_lists_public_columns_and_own_minimum_counts(evaluation_of, parse):
    evaluation = evaluation_of("few rows")
    declared = Threshold("plan", True, 1), Threshold("price", False, 20)
    evidence = replace(evaluation.evidence, thresholds=declared)
    text = parse(render_html(replace(evaluation, evidence=evidence))).text
    block = text.partition("Before you sign")[2].partition("What is not promised")[0]
    assert "plan is public" in block
    assert "price has a minimum count of 20" in block


def test_an_attack_that_could_not_rule_a_leak_out_gets_no_tick(evaluation_of, html_of, parse):
    evaluation = evaluation_of("scrambled")
    passed = [one for one in evaluation.evidence.privacy.attacks if one.status == "pass"]
    weak = sum(one.risk.high > one.limits.fail for one in passed)
    assert f"though {weak} could not rule one out" in evaluation.headlines.privacy
    section = html_of("scrambled").partition('id="privacy"')[2].partition("</table>")[0]
    marks = parse(section).attributes("aria-label")
    assert (marks.count("unclear"), marks.count("pass")) == (weak, len(passed) - weak)


def test_the_first_screen_and_the_section_give_one_figure(evaluation_of, html_of, parse):
    kept, text = evaluation_of("fresh").evidence.pairs.kept.value, parse(html_of("fresh")).text
    assert f"{kept:.0%} of the relations' strength kept" in text
    assert f"Strength kept {kept:.0%}" in text


def test_how_it_was_made(html_of, parse):
    text = parse(html_of("fresh")).text
    for fact in (
        "Seed 987654",
        "12.3 seconds 300 steps on cpu",
        "0.54 limit 0.63",
        "replaced 1.2%",
    ):
        assert fact in text


def test_another_tools_table_has_no_training_but_has_the_version(evaluation_of, parse):
    text = parse(render_html(evaluation_of("few rows"))).text
    assert f"synthtab {__version__}" in text
    assert "TraDE" not in text


def test_each_ending_has_words_of_its_own(evaluation_of, provenance):
    made = (replace(provenance, ending=ending, curve=()) for ending in get_args(Ending))
    assert len({render_html(evaluation_of("only identifiers"), one) for one in made}) == 5


@pytest.mark.parametrize("losses", [(), (3.0,), (3.0, 3.0), (3.0, math.inf), (math.nan, math.nan)])
def test_a_short_flat_or_diverged_training_curve_renders(losses, evaluation_of, provenance, parse):
    curve = tuple(TrainingPoint(step, loss, loss, 0.5) for step, loss in enumerate(losses))
    html = render_html(evaluation_of("few rows"), replace(provenance, curve=curve, kept_step=None))
    assert ("in nats" in parse(html).text) == (len(losses) > 1)
    assert not re.search(r"\b(nan|inf)\b", html)


def test_matplotlibs_settings_neither_change_nor_matter(evaluation_of, html_of, provenance):
    expected = html_of("fresh")
    theirs = {
        "text.usetex": True,
        "figure.autolayout": True,
        "savefig.bbox": "tight",
        "lines.marker": "o",
        "axes.grid": True,
        "axes.facecolor": "black",
    }
    with matplotlib.rc_context(theirs):
        before = repr(matplotlib.rcParams.copy())
        assert render_html(evaluation_of("fresh"), provenance, title="orders.csv") == expected
        assert repr(matplotlib.rcParams.copy()) == before


def test_inline_is_one_frame_that_holds_the_whole_page(html_of, parse):
    html = html_of("hostile")
    ((tag, attributes),) = parse(render_inline(html)).tags
    assert tag == "iframe"
    assert "allow-scripts" not in attributes["sandbox"]
    assert attributes["srcdoc"].replace('<base href="about:srcdoc">', "") == html
