"""Advice for a private fit, whose budget settles how long it trains."""

from dataclasses import replace

from synthtab.evaluation.results import Evaluation
from synthtab.evaluation.verdicts.judgement import FIT_BETTER, KEEP_THE_RULE
from synthtab.evaluation.verdicts.privacy import REFIT

INSTEAD = {
    FIT_BETTER: (
        "For less noise, declare ranges and categories in a schema file, drop columns, or fit on "
        "more people or with a higher epsilon. A new fit spends the budget again."
    ),
    KEEP_THE_RULE: (
        "If you know the rule without looking at the rows, declare it in a schema file, a lookup "
        "as if and then. Otherwise drop those rows."
    ),
    REFIT: "Check that the subject column is right, and fit again with a lower epsilon.",
}


def for_a_private_fit(evaluation: Evaluation) -> Evaluation:
    findings = list(evaluation.findings)
    for usual, own in INSTEAD.items():
        findings = [replace(each, advice=each.advice.replace(usual, own)) for each in findings]
    return replace(evaluation, findings=tuple(findings))
