import pytest

from benchmarks.audit import audit, empirical_epsilon
from synthtab.privacy.ledger import Budget


def test_the_bound_is_that_of_randomised_response():
    assert empirical_epsilon(500, 1000, 1000, 0) == 0
    assert empirical_epsilon(73_100, 100_000, 100_000, 0) == pytest.approx(1, abs=0.02)


def test_the_audit_passes_a_private_fit_and_catches_one_without_noise():
    budget, count = Budget(1), 1200
    noised, bare = (empirical_epsilon(*run, count, budget.delta) for run in audit(budget, count))
    assert noised < budget.epsilon < bare
