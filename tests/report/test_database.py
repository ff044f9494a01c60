"""Whole databases, from their frames to the verdict, the page and the JSON."""

import json
import re

import pytest

from synthtab.evaluation.results import Verdict
from synthtab.report import render_json
from tests.evaluation.database.shop import REAL


def test_fresh_real_subjects_pass_and_what_is_too_small_is_untested(evaluation_of):
    results = evaluation_of("shop")
    assert (results.verdict, results.findings) == (Verdict("pass", "pass", "pass"), ())
    grades = {table.name: (table.status, table.privacy) for table in results.evidence.tables}
    assert grades["staff"] == grades["notes"] == ("untested", "untested")
    assert grades["orders"] == ("pass", "pass")
    assert "“staff” could only be searched for copies" in results.headlines.privacy
    assert ("Copied as they are", "“products”") in [(c.name, c.figure) for c in results.checks]


def test_lost_tables_and_real_people_are_results_and_no_errors(evaluation_of, hostile_texts):
    results = evaluation_of("ruined shop")
    assert (results.verdict.fidelity, results.verdict.privacy) == ("fail", "fail")
    told = " ".join(finding.text for finding in results.findings)
    assert "The synthetic database lacks “loans”" in told
    assert "The synthetic table “lines” lacks “amount”" in told
    assert f"The real rows of “{hostile_texts[0]}” came back as they were" in told
    assert "No attack covers “audit”" in told


@pytest.mark.parametrize("name", ["shop", "ruined shop"])
def test_the_page_and_the_json_tell_the_same_and_name_nobody(name, evaluation_of, html_of, parse):
    page, text = parse(html_of(name)), render_json(evaluation_of(name))
    document, ids = json.loads(text), page.attributes("id")
    assert "Can I use this database?" in page.text
    for finding in document["findings"]:
        assert finding["text"] in page.text
    for check in document["checks"]:
        assert f"{check['name']} {check['figure']}" in page.text
    assert len(ids) == len(set(ids))
    assert set(page.attributes("href")) <= {"data:,", *(f"#{name}" for name in ids)}
    assert {f"#table-{n}" for n in range(1, 8)} <= set(page.attributes("href"))
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert not re.search(r"\b(nan|inf|NaT)\b|None(?! of the)", page.text)
    for secret in ("private.org", *map(str, REAL["staff"].salary)):
        assert not re.search(rf"(?<![\d.]){secret}\b", text + page.text)
