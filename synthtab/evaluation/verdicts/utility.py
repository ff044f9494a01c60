"""Does a model learn as much from the synthetic table as from the real one?"""

from collections.abc import Sequence

from synthtab.core.wording import kept_share, listed
from synthtab.evaluation.grades import worst
from synthtab.evaluation.results import Check, Finding, Sizes
from synthtab.evaluation.utility.results import Target
from synthtab.evaluation.verdicts import judgement
from synthtab.evaluation.verdicts.judgement import FAULTS, Judgement

METRICS = {"auc": "AUC", "r2": "R²"}


def judge_utility(targets: Sequence[Target], sizes: Sizes, whole: str) -> Judgement:
    """`whole` is what was synthesised: a table, or a database."""
    checks = [_check(target) for target in targets]
    graded = sorted((t for t in targets if t.status != "untested"), key=_kept)
    findings = [_finding(target) for target in graded if target.status in FAULTS]
    status = worst(target.status for target in graded)
    if status == "untested":
        cause, advice = _obstacle(targets, sizes)
        finding = Finding("utility", status, (), f"Utility is untested: {cause}.", advice)
        return Judgement(status, f"Not tested, because {cause}.", checks, [finding])
    weakest = next(target for target in graded if target.status == status)
    opening = {
        "pass": f"It can stand in for the real {whole} in training models.",
        "warn": "Models trained on it are weaker than those trained on real rows.",
        "fail": "Models trained on it miss much of what real rows teach.",
    }[status]
    figure = (
        f"For {listed([weakest.column])}{', the weakest target,' if len(graded) > 1 else ''} it "
        f"keeps {kept_share(_kept(weakest))} of the predictive power."
    )
    return Judgement(status, f"{opening} {figure}", checks, findings)


def _kept(target: Target) -> float:
    return target.kept.value if target.kept else 0.0


def _check(target: Target) -> Check:
    figure = "real rows do not predict it either"
    if target.kept:
        figure = (
            f"{METRICS[target.metric]} {target.synthetic.value:.2f}, "
            f"against {target.real.value:.2f} from real rows"
        )
    return Check("utility", f"Predicting {target.column}", target.status, figure)


def _finding(target: Target) -> Finding:
    text = (
        f"A model of {listed([target.column])} trained on synthetic rows keeps "
        f"{kept_share(_kept(target))} of the predictive power that real rows give "
        f"({METRICS[target.metric]} {target.synthetic.value:.2f} against {target.real.value:.2f})."
    )
    neglected = [one.column for one in target.importances if one.real - one.synthetic > 0.1][:2]
    if neglected:
        text += f" It learns too little from {listed(neglected)}."
    advice = f"Check any such model on real rows. {judgement.FIT_BETTER}"
    return Finding("utility", target.status, (target.column, *neglected), text, advice)


def _obstacle(targets: Sequence[Target], sizes: Sizes) -> tuple[str, str]:
    if short := judgement.too_few_rows(sizes):
        return short
    if any(target.kept for target in targets):
        return judgement.no_control(sizes)
    advice = "With --target, name a column that the others should predict."
    if not targets:
        return "the tables share no column that could be predicted", advice
    names = listed([target.column for target in targets])
    return f"even the real rows do not clearly predict {names}", advice
