"""Where verdicts are decided: an area's verdict is the worst status among its checks.

A check gets its status from the `Limits` that stand beside its measurement. The files here add each
area's headline and findings.
"""

from collections.abc import Sequence

from synthtab.evaluation.database.results import DatabaseEvidence
from synthtab.evaluation.grades import SEVERITY
from synthtab.evaluation.results import Evaluation, Evidence, Headlines, Verdict
from synthtab.evaluation.verdicts.database import judge_tables
from synthtab.evaluation.verdicts.database_privacy import judge_subjects
from synthtab.evaluation.verdicts.fidelity import judge_fidelity
from synthtab.evaluation.verdicts.privacy import judge_privacy
from synthtab.evaluation.verdicts.utility import judge_utility


def judge(evidence: Evidence | DatabaseEvidence, notices: Sequence[str], seed: int) -> Evaluation:
    if isinstance(evidence, Evidence):
        fidelity, privacy = judge_fidelity(evidence), judge_privacy(evidence)
        utility = judge_utility(evidence.targets, evidence.sizes, "table")
    else:
        fidelity, privacy = judge_tables(evidence), judge_subjects(evidence)
        utility = judge_utility(evidence.targets, evidence.sizes, "database")
    findings = [*privacy.findings, *fidelity.findings, *utility.findings]
    return Evaluation(
        verdict=Verdict(fidelity.status, utility.status, privacy.status),
        headlines=Headlines(fidelity.headline, utility.headline, privacy.headline),
        findings=tuple(sorted(findings, key=lambda finding: -SEVERITY.index(finding.status))),
        checks=(*fidelity.checks, *utility.checks, *privacy.checks),
        notices=tuple(notices),
        seed=seed,
        evidence=evidence,
    )
