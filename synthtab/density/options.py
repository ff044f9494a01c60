"""How a network for arrays is sized and trained, and the settings of the paper's Table 9."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.nn import Architecture, design_of, sized
from synthtab.nn.layers import OCTAVES, STATIC_HEADS
from synthtab.training.plan import Plan, decay_for

_WHOLE = "width", "layers", "heads", "components", "steps", "batch", "mmd_every"
_COUNTS = "octaves", "window"
_POSITIVE = "epochs", "rate", "clip", "temperature"


@dataclass(frozen=True)
class DensityOptions:
    architecture: str = "trade"
    width: int | None = None  # None is 64 for a transformer, and what matches that for the others
    layers: int = 2
    heads: int = 2
    components: int = 16
    dropout: float = 0.0
    octaves: int = OCTAVES  # of the sines and cosines that embed a number
    window: int = 0  # earlier cells that a convolution adds to each cell's input
    anchored: bool = False  # whether each component keeps to a span of its column
    steps: int | None = None  # None follows from `epochs`, or else from the number of rows
    epochs: float | None = None
    batch: int = 256
    optimiser: Literal["muon", "adam"] = "muon"
    rate: float = 0.01
    decay: float | None = None  # None regularises a small set of rows more
    clip: float = 5.0  # of the gradient's norm
    mmd_weight: float = 0.1  # the paper's λ
    mmd_every: int = 8  # steps; it then counts that many times
    temperature: float = 1.5  # of the Gumbel-softmax
    scheduled_sampling: float = 0.0

    @property
    def sizes(self) -> Architecture:
        usual = sized(self.architecture, layers=self.layers, components=self.components)
        return replace(
            usual, width=self.width or usual.width, heads=self.heads, dropout=self.dropout
        )

    def cells(self, rows: int, columns: int) -> float:
        """The work of a fit, as so many cells through a network of the usual size."""
        plan, sizes, usual = self.plan(rows), self.sizes, sized(self.architecture)
        scale = sizes.layers / usual.layers * (sizes.width / usual.width) ** 2
        return plan.steps * plan.batch * columns * scale

    def plan(self, rows: int) -> Plan:
        batch = min(self.batch, rows)
        usual = self.epochs * rows / batch if self.epochs else max(10 * math.sqrt(rows), 300)
        return Plan(
            self.steps or math.ceil(usual),
            batch,
            self.rate,
            decay_for(batch, rows) if self.decay is None else self.decay,
            muon=self.optimiser == "muon",
            clip=self.clip,
            mmd_weight=self.mmd_weight * design_of(self.architecture).mmd,
            mmd_every=self.mmd_every,
            scheduled_sampling=self.scheduled_sampling,
        )


def _table_9(
    mmd_weight: float,
    components: int,
    layers: int,
    heads: int,
    width: int,
    dropout: float,
    rate: float,
    batch: int,
    decay: float,
) -> DensityOptions:
    return DensityOptions(
        "trade-paper",
        width,
        layers,
        heads,
        components,
        dropout,
        epochs=1000,
        batch=batch,
        optimiser="adam",
        rate=rate,
        decay=decay,
        mmd_weight=mmd_weight,
        mmd_every=1,
    )


PRESETS = {
    "power": _table_9(0.2, 150, 5, 8, 512, 0.1, 3e-4, 512, 1e-6),
    "gas": _table_9(0.1, 100, 8, 16, 400, 0.1, 3e-4, 512, 1e-6),
    "hepmass": _table_9(0.1, 100, 6, 8, 128, 0.1, 5e-4, 512, 1e-6),
    "miniboone": _table_9(0.4, 20, 8, 8, 64, 0.2, 5e-4, 64, 0),
    "bsds300": _table_9(1.2, 100, 5, 2, 128, 0.3, 5e-4, 512, 1e-6),
    "mnist": _table_9(0.1, 1, 6, 4, 256, 0.1, 5e-4, 16, 1e-6),
}


def density_options(preset: str | None, settings: dict[str, Any]) -> DensityOptions:
    if preset is not None and preset not in PRESETS:
        raise SynthtabError(f"There is no preset {preset!r}. They are {', '.join(PRESETS)}.")
    check_settings(settings)
    scalars = {name: np.asarray(value).item() for name, value in settings.items()}
    options = replace(PRESETS[preset] if preset else DensityOptions(), **scalars)
    sizes = options.sizes
    attends = sizes.name.startswith("trade")
    if attends and sizes.width % sizes.heads:
        raise SynthtabError(f"{sizes.heads} heads cannot share a width of {sizes.width}.")
    if (
        attends
        and design_of(sizes.name).by_slot
        and (sizes.width % STATIC_HEADS or STATIC_HEADS % sizes.heads)
    ):
        raise SynthtabError(
            f"{sizes.name} needs a width that is a multiple of {STATIC_HEADS}, and 1, 2, 4 or 8 "
            "heads. trade-paper takes any."
        )
    return options


def check_settings(settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        _check(name, value)


def _check(name: str, value: Any) -> None:
    names = [field.name for field in fields(DensityOptions)]
    if name not in names:
        raise SynthtabError(f"There is no setting {name!r}. {nearest_name(name, names)}")
    if name == "architecture" or (value is None and getattr(DensityOptions(), name) is None):
        return
    number = float(value) if isinstance(value, Real) else math.nan
    if name == "optimiser":
        rule, is_kept = '"muon" or "adam"', value in ("muon", "adam")
    elif name == "anchored":
        rule, is_kept = "True or False", isinstance(value, bool | np.bool_)
    elif name in _COUNTS:
        rule, is_kept = "a whole number, 0 or more", isinstance(value, Integral) and number >= 0
    elif name in _WHOLE:
        rule, is_kept = "a whole number above 0", isinstance(value, Integral) and number > 0
    elif name in _POSITIVE:
        rule, is_kept = "above 0", 0 < number < math.inf
    elif name in ("dropout", "scheduled_sampling"):
        rule, is_kept = "from 0 to 1", 0 <= number <= 1
    else:
        rule, is_kept = "0 or more", 0 <= number < math.inf
    if not is_kept:
        raise SynthtabError(f"{name} must be {rule}, but is {value!r}.")
