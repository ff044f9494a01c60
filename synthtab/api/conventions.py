"""scikit-learn's conventions for an estimator, kept without scikit-learn."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from inspect import signature
from typing import Any, ClassVar, Self

import numpy as np

from synthtab.core import seeds
from synthtab.core.errors import SynthtabError, nearest_name

LONGEST_SHOWN = 120  # characters of one argument in a repr


class Seed:
    """An attribute that holds the seed in use, which is a picked one if None was given."""

    def __get__(self, owner: Any, kind: type | None = None) -> int:
        return getattr(owner, "_seed", None)  # type: ignore[return-value]  # None is the default

    def __set__(self, owner: Any, seed: int | None) -> None:
        owner._seed, owner._given_seed = seeds.settle(seed), seed


class Estimator:
    """Its constructor keeps each argument as an attribute, unchanged, and then calls `_settle`."""

    _settings: ClassVar[Collection[str]] = ()  # what the constructor takes as **settings
    _given_seed: int | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments. A picked seed is None here, so that clones pick theirs."""
        own = vars(self) | {"seed": self._given_seed}
        return {name: own[name] for name in self._parameters() if name in own}

    def set_params(self, **params: Any) -> Self:
        """Change arguments for the next fit. If any is refused, none changes."""
        names, before = self._parameters(), dict(vars(self))
        for name in (name for name in params if name not in names):
            raise SynthtabError(
                f"{type(self).__name__} has no argument {name!r}. {nearest_name(name, names)}"
            )
        try:
            for name, value in params.items():
                setattr(self, name, value)
            self._settle()
        except Exception:
            self.__dict__ = before
            raise
        return self

    def __repr__(self) -> str:
        defaults = {n: repr(each.default) for n, each in signature(type(self)).parameters.items()}
        texts = {name: _one_line(value) for name, value in self.get_params().items()}
        shown = (f"{n}={_cut(text)}" for n, text in texts.items() if text != defaults.get(n))
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is imported already."""
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type="density_estimator", target_tags=TargetTags(required=False))

    def _configure(self) -> None:
        """Check the arguments, and make of them what a fit needs."""
        raise NotImplementedError

    def _settle(self) -> None:
        self._configure()
        self._settled = self.get_params()

    def _refresh(self) -> None:
        """Before a fit, take up what was assigned, and a dict, which may have been edited."""
        for name, value in self.get_params().items():
            was = self._settled.get(name, self)
            if name != "seed" and (value is not was or isinstance(value, Mapping)):
                return self._settle()
        return None

    def _note_features(self, labels: Sequence[Hashable]) -> None:
        """As in scikit-learn, only columns that are all named by text have their names kept."""
        self.n_features_in_ = len(labels)
        self.feature_names_in_ = np.fromiter(labels, dtype=object)
        if not all(isinstance(label, str) for label in labels):
            del self.feature_names_in_

    def _parameters(self) -> list[str]:
        parameters = signature(type(self)).parameters.values()
        named = (each.name for each in parameters if each.kind != each.VAR_KEYWORD)
        return list(dict.fromkeys([*named, *self._settings]))


def _one_line(value: object) -> str:
    """What `inspect` gives would show as a table."""
    return repr(dict(value) if isinstance(value, dict) else value)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}..."
