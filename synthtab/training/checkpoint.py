"""Saving a fit as it goes, so that one that was killed can end as it would have."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from synthtab import __version__
from synthtab.errors import SynthtabError
from synthtab.files import written_whole
from synthtab.records import from_json, to_json
from synthtab.training.stopping import Check


@dataclass(frozen=True)
class Progress:
    step: int
    checks: tuple[Check, ...]
    kept: Check | None
    disclosed: str = ""  # the JSON of what a private fit has released so far


@dataclass(frozen=True)
class _Label:
    """What a checkpoint holds beside tensors."""

    seed: int
    fingerprint: int
    progress: Progress


@dataclass
class Checkpoint:
    """One safetensors file, rewritten whole every so many seconds."""

    path: Path
    every: float
    resume: bool
    seed: int = 0
    fingerprint: int = 0  # of all that decides the fit: the rows, the options and the seed
    _saved_at: float = 0.0

    def of_fit(self, seed: int, fingerprint: int) -> Self:
        return replace(self, seed=seed, fingerprint=fingerprint, _saved_at=time.monotonic())

    @property
    def is_resumed(self) -> bool:
        return self.resume and self.path.exists()

    def saved_seed(self) -> int | None:
        return self._label().seed if self.is_resumed else None

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.every

    def save(self, progress: Progress, tensors: Sequence[Tensor]) -> None:
        label = json.dumps(to_json(_Label(self.seed, self.fingerprint, progress)))
        numbered = {str(place): tensor.cpu().contiguous() for place, tensor in enumerate(tensors)}
        with written_whole(self.path) as draft:
            draft.write_bytes(safetensors.torch.save(numbered, {__version__: label}))
        self._saved_at = time.monotonic()

    def progress(self) -> Progress:
        label = self._label()
        if label.fingerprint != self.fingerprint:
            raise SynthtabError(
                f"{self.path} is from a fit of another table, or with another seed, other options "
                "or another number of processes. Repeat that command, or leave out --resume."
            )
        return label.progress

    @torch.no_grad()
    def restore(self, tensors: Sequence[Tensor]) -> Progress:
        """Write the saved values into the same tensors that `save` was given."""
        progress, saved = self.progress(), safetensors.torch.load(self.path.read_bytes())
        for place, tensor in enumerate(tensors):
            tensor.copy_(saved[str(place)])
        return progress

    def _label(self) -> _Label:
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                label: _Label = from_json(_Label, json.loads(file.metadata()[__version__]))
        except (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
            raise SynthtabError(
                f"{self.path} is damaged, or is no checkpoint of synthtab {__version__}. "
                "Leave out --resume to start again."
            ) from error
        return label
