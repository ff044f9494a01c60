"""The estimators in scikit-learn's hands."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from synthtab import DatabaseSynthesizer, DensityEstimator, Synthesizer, SynthtabError

SAVED = Path(__file__).parent / "saved"
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": RNG.integers(20, 30, 60), "plan": RNG.choice(["a", "b"], 60)})
every_kind = pytest.mark.parametrize("kind", [Synthesizer, DatabaseSynthesizer, DensityEstimator])


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (Synthesizer, {"seed": np.int64(3), "schema": {"columns": {}}, "subject": "id"}),
        (DatabaseSynthesizer, {"min_count": 9, "copy": ["staff"]}),
        (DensityEstimator, {"preset": "gas", "width": None, "steps": 5}),
    ],
)
def test_arguments_are_kept_shown_and_cloned(kind, arguments):
    model = kind(**arguments)
    assert all(model.get_params()[name] is value for name, value in arguments.items())
    assert all(getattr(model, name) == value for name, value in arguments.items())
    shown = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
    assert repr(model) == f"{kind.__name__}({shown})"
    for other in clone(model), deepcopy(model):
        assert other.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        check_is_fitted(model)


@every_kind
def test_a_picked_seed_is_held_but_is_no_argument(kind):
    model = kind()
    assert isinstance(model.seed, int)
    assert (model.get_params()["seed"], repr(model)) == (None, f"{kind.__name__}()")
    model.seed = 7
    assert clone(model).seed == 7


@every_kind
@pytest.mark.parametrize(
    ("change", "cause"), [({"sede": 1}, "'seed'"), ({"architecture": "gan"}, "gan")]
)
def test_a_refused_change_changes_nothing(kind, change, cause):
    model = kind(seed=1)
    with pytest.raises(SynthtabError, match=cause):
        model.set_params(seed=2, **change)
    assert repr(model) == f"{kind.__name__}(seed=1)"
    assert model.seed == 1


def test_a_fit_takes_up_assignments_and_edits_and_a_file_keeps_them(tmp_path, caplog):
    schema = {"columns": {}}
    model = Synthesizer(0, schema=schema, max_time=0)
    schema["columns"]["plan"] = {"drop": True}
    model.min_count = 7
    model.fit(table=TABLE, y=TABLE["plan"]).save(tmp_path / "m")
    assert "y is ignored" in caplog.text

    loaded = Synthesizer.load(tmp_path / "m")
    check_is_fitted(loaded)
    assert (loaded.n_features_in_, list(loaded.feature_names_in_)) == (2, ["age", "plan"])
    assert loaded.get_params() | {"schema": schema} == model.get_params()
    again = clone(loaded).set_params(locale="de_DE").fit(TABLE)
    assert again.sample(20).equals(model.sample(20))
    assert list(again.sample(1)) == ["age"]


def test_a_schema_file_is_read_by_the_constructor(tmp_path):
    (path := tmp_path / "s.toml").write_text("[columns.plan]\ndrop = true")
    model = Synthesizer(0, schema=path, max_time=0)
    path.unlink()
    assert list(model.fit(TABLE).sample(1)) == ["age"]


def test_the_clone_of_a_loaded_private_model_is_not_fitted_without_its_declarations():
    loaded = Synthesizer.load(SAVED / "format-2.synthtab")
    assert loaded.epsilon == loaded.ledger.epsilon
    with pytest.raises(SynthtabError, match="new budget"):
        clone(loaded).set_params(min_count=6).fit(TABLE)


def test_a_loaded_database_names_its_columns():
    loaded = DatabaseSynthesizer.load(SAVED / "format-5-database.synthtab")
    check_is_fitted(loaded)
    drawn = loaded.sample(0.1)
    assert list(loaded.feature_names_in_) == [f"{n}.{c}" for n in drawn for c in drawn[n]]
    assert clone(loaded).get_params() == loaded.get_params()


def test_cross_validation_scores_a_synthesizer():
    model = Synthesizer(0, max_time=0)
    scores = cross_val_score(model, TABLE, cv=2, error_score="raise")
    assert scores[1] == model.fit(TABLE[:30]).score_samples(TABLE[30:]).mean()


def test_a_search_tunes_a_density_in_a_pipeline():
    rows, labels = RNG.normal(size=(40, 2)), np.arange(40) % 2
    steps = make_pipeline(StandardScaler(), DensityEstimator(seed=0, steps=1, mmd_weight=0))
    search = GridSearchCV(steps, {"densityestimator__layers": [1, 2]}, cv=2, error_score="raise")
    best = search.fit(rows, labels).best_estimator_
    assert best[-1].layers == search.best_params_["densityestimator__layers"]
    assert search.score(rows) == search.score_samples(rows).mean()
    assert best[-1].n_features_in_ == 2
    assert not hasattr(best[-1], "feature_names_in_")
    assert "DensityEstimator" in estimator_html_repr(search)
