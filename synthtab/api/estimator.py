"""The Python interface for density estimation on arrays."""

from dataclasses import fields
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from synthtab.api.conventions import Estimator, Seed
from synthtab.api.frames import array_like
from synthtab.api.progress import progress_if_long
from synthtab.core import seeds
from synthtab.core.cells import Floats
from synthtab.core.errors import SynthtabError
from synthtab.density.fit import log_probs, new_network, train_on_array
from synthtab.density.network import ArrayNetwork
from synthtab.density.options import DensityOptions, check_settings, density_options
from synthtab.density.standardiser import Standardiser
from synthtab.runtime.devices import choose_device, generator_on, seeded_dropout

VALIDATION_SHARE = 0.1
MOST_VALIDATION_ROWS = 10_000
DRAWN_CELLS = 50_000  # at once


class Exposure(NamedTuple):
    """For each column, in nats. Where they differ, the model's own rows lead it astray."""

    entropy: Floats  # after cells that the model drew
    log_loss: Floats  # after real cells


class DensityEstimator(Estimator):
    """Learns the density of an array's rows, with the paper's own heads. It hides nothing.

    A column of nothing but 0 and 1 is binary. Every other one is continuous.

    Args:
        architecture: As for `Synthesizer`. Default: "trade", or the preset's.
        preset: A column of the paper's Table 9, such as "power" or "mnist".
        seed: Makes fitting and sampling repeatable. If None, one is picked; `.seed` holds it.
        device: "auto", "cpu", "cuda" or "mps".
        **settings: Those of docs/papers.md, such as `steps`, `width` and `scheduled_sampling`.
    """

    seed = Seed()
    _settings = tuple(field.name for field in fields(DensityOptions))

    def __init__(
        self,
        architecture: str | None = None,
        *,
        preset: str | None = None,
        seed: int | None = None,
        device: str = "auto",
        **settings: Any,
    ) -> None:
        check_settings(settings)
        self.architecture, self.preset, self.seed, self.device = architecture, preset, seed, device
        vars(self).update(settings)
        self._fitted: tuple[ArrayNetwork, Standardiser] | None = None
        self._settle()

    def fit(
        self, rows: ArrayLike, validation: ArrayLike | None = None, *, y: object = None
    ) -> Self:
        """The weights that do best on `validation` are kept. Default: a tenth of `rows`.

        One label for each row in its place is taken for scikit-learn's `y`, and ignored.
        """
        self._refresh()
        rows, validation = array_like(rows), array_like(validation)
        rng, standardiser = seeds.stream(self.seed, "fit"), Standardiser.of(rows)
        training = standardiser.encode(rows)
        if validation is None or _are_labels(validation, len(training)):
            aside = min(round(VALIDATION_SHARE * len(training)), MOST_VALIDATION_ROWS)
            checked, training = np.split(rng.permutation(training), [aside])
        else:
            checked = standardiser.encode(validation)
        self._device = choose_device(self.device, self._options.cells(*training.shape))
        parts = [self._tensor(each) for each in (training, checked)]
        if not len(parts[1]):
            raise SynthtabError("The validation array has no rows. Give some, or leave it out.")
        start = generator_on(torch.device("cpu"), rng)
        network = new_network(training, standardiser.binary, self._options, start).to(self._device)
        with seeded_dropout(self._device, rng), progress_if_long("Training") as advance:
            generator = generator_on(self._device, rng)
            network = train_on_array(network, parts[0], parts[1], self._options, generator, advance)
        self._note_features(standardiser.names or range(len(standardiser.mean)))
        self._fitted, self._rng = (network, standardiser), seeds.stream(self.seed, "sample")
        return self

    def score(self, rows: ArrayLike, y: object = None) -> float:
        """The mean log-density of the rows, by which scikit-learn's searches compare models."""
        return float(self.score_samples(rows).mean())

    def score_samples(self, rows: ArrayLike) -> Floats:
        """Each row's log-density, in nats and in the array's own units."""
        scores: Floats = self._log_probs(rows).sum(1)
        return scores

    def sample(self, rows: int, *, seed: int | None = None) -> Floats:
        """New rows. Each call gives others, unless `seed` is given."""
        network, standardiser = self._model()
        if not isinstance(rows, Integral) or int(rows) < 0:
            raise SynthtabError(f"The number of rows must be 0 or more, but is {rows!r}.")
        rng = self._rng if seed is None else seeds.stream(seeds.settle(seed), "sample")
        generator, most = generator_on(self._device, rng), DRAWN_CELLS // len(standardiser.mean) + 1
        drawn = np.empty((rows, len(standardiser.mean)))
        for start in range(0, rows, most):
            drawn[start : start + most] = network.sample(min(most, rows - start), generator).cpu()
        return drawn * standardiser.scale + standardiser.mean

    def exposure_bias(self, rows: ArrayLike, *, seed: int | None = None) -> Exposure:
        """Compare the model on real rows that it has not seen, and on as many of its own."""
        real = self._log_probs(rows)
        return Exposure(-self._log_probs(self.sample(len(real), seed=seed)).mean(0), -real.mean(0))

    def _configure(self) -> None:
        choose_device(self.device, cells=0)  # refuses one that is not here
        settings = {name: each for name, each in vars(self).items() if name in self._settings}
        if self.architecture is None:
            del settings["architecture"]
        self._options = density_options(self.preset, settings)

    def _log_probs(self, rows: ArrayLike) -> Floats:
        network, standardiser = self._model()
        encoded = self._tensor(standardiser.encode(array_like(rows)))
        standard = log_probs(network, encoded) if len(encoded) else encoded
        scores: Floats = standard.cpu().numpy() - np.log(standardiser.scale)
        return scores

    def _tensor(self, rows: Floats) -> torch.Tensor:
        return torch.as_tensor(rows, dtype=torch.float32, device=self._device)

    def _model(self) -> tuple[ArrayNetwork, Standardiser]:
        if self._fitted is None:
            raise SynthtabError("This DensityEstimator has learned nothing yet. Call fit first.")
        return self._fitted


def _are_labels(given: Any, rows: int) -> bool:
    try:
        return np.shape(given) == (rows,)
    except ValueError:  # ragged rows, which are refused as rows
        return False
