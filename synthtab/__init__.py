"""Synthetic tables that are safe to share."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synthtab.core.errors import SynthtabError

if TYPE_CHECKING:
    from synthtab.api.assessment import Assessment
    from synthtab.api.database_synthesizer import DatabaseSynthesizer
    from synthtab.api.estimator import DensityEstimator
    from synthtab.api.generating import generate
    from synthtab.api.generation import Generation
    from synthtab.api.inspecting import inspect
    from synthtab.api.inspection import Inspection
    from synthtab.api.judging import evaluate
    from synthtab.api.synthesizer import Synthesizer

__version__ = "0.7.0"
__all__ = [
    "Assessment",
    "DatabaseSynthesizer",
    "DensityEstimator",
    "Generation",
    "Inspection",
    "Synthesizer",
    "SynthtabError",
    "evaluate",
    "generate",
    "inspect",
]

# Imported on first use, so that `synthtab --help` waits for neither pandas nor torch.
_HOMES = {
    "Assessment": "assessment",
    "DatabaseSynthesizer": "database_synthesizer",
    "DensityEstimator": "estimator",
    "evaluate": "judging",
    "generate": "generating",
    "Generation": "generation",
    "inspect": "inspecting",
    "Inspection": "inspection",
    "Synthesizer": "synthesizer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
