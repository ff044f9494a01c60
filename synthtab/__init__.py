"""Synthetic tables that are safe to share."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synthtab.core.errors import SynthtabError

if TYPE_CHECKING:
    from synthtab.api.assessment import Assessment, evaluate
    from synthtab.api.estimator import DensityEstimator
    from synthtab.api.synthesizer import Synthesizer

__version__ = "0.4.0"
__all__ = ["Assessment", "DensityEstimator", "Synthesizer", "SynthtabError", "evaluate"]

# Imported on first use, so that `synthtab --help` waits for neither pandas nor torch.
_HOMES = {
    "Assessment": "assessment",
    "DensityEstimator": "estimator",
    "evaluate": "assessment",
    "Synthesizer": "synthesizer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
