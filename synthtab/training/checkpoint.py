"""Saving a fit as it goes, so that one that was killed can end as it would have."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Self

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from synthtab import __version__
from synthtab.core.errors import SynthtabError
from synthtab.core.files import written_whole
from synthtab.core.notices import LOGGER
from synthtab.core.records import from_json, to_json
from synthtab.training.stopping import Validation

DIGEST_BYTES = 32


@dataclass(frozen=True)
class Progress:
    """What a checkpoint holds beside tensors."""

    seed: int
    fingerprint: int
    step: int
    validations: tuple[Validation, ...]
    released: str


@dataclass
class Checkpoint:
    """One file, rewritten whole every so many seconds: a digest, a line of JSON, and tensors."""

    path: Path
    every: float
    resume: bool
    seed: int = 0
    fingerprint: int = 0  # of all that decides the fit: the rows, the options and the seed
    released: str = ""  # the JSON of what a private fit has paid for before training
    _saved_at: float = 0.0
    _has_failed: bool = False

    def of_fit(self, seed: int, fingerprint: int) -> Self:
        return replace(self, seed=seed, fingerprint=fingerprint, _saved_at=time.monotonic())

    @property
    def exists(self) -> bool:
        return os.path.isfile(self.path)  # noqa: PTH113 (pathlib raises on a name that is too long)

    @property
    def is_resumed(self) -> bool:
        return self.resume and self.exists

    def saved_seed(self) -> int | None:
        return self._read()[0].seed if self.is_resumed else None

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.every

    def save(self, step: int, validations: Sequence[Validation], tensors: Sequence[Tensor]) -> bool:
        """Whether it could be written. A fit goes on without it, and the user is told once."""
        progress = Progress(self.seed, self.fingerprint, step, tuple(validations), self.released)
        line = json.dumps({__version__: to_json(progress)})
        numbered = {str(place): tensor.cpu().contiguous() for place, tensor in enumerate(tensors)}
        content = line.encode() + b"\n" + safetensors.torch.save(numbered)
        try:
            with written_whole(self.path) as draft:
                draft.write_bytes(sha256(content).digest() + content)
        except SynthtabError as error:
            if not self._has_failed:
                cause = getattr(error.__cause__, "strerror", error)
                LOGGER.warning(
                    f"Cannot write the checkpoint {self.path}: {cause}. Training goes on, but "
                    "could not be resumed from here."
                )
            self._has_failed = True
            return False
        finally:
            self._saved_at = time.monotonic()
        return True

    def remove(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def progress(self) -> Progress:
        return self._own()[0]

    @torch.no_grad()
    def restore(self, tensors: Sequence[Tensor]) -> tuple[int, list[Validation]]:
        """Write the saved values into the same tensors that `save` was given."""
        progress, content = self._own()
        saved = safetensors.torch.load(content)
        for place, tensor in enumerate(tensors):
            tensor.copy_(saved[str(place)])
        return progress.step, list(progress.validations)

    def _own(self) -> tuple[Progress, bytes]:
        progress, tensors = self._read()
        if progress.fingerprint != self.fingerprint:
            raise SynthtabError(
                f"{self.path} is from a fit of another table, or with another seed, other options "
                "or another number of processes. Repeat that command, or leave out --resume."
            )
        return progress, tensors

    def _read(self) -> tuple[Progress, bytes]:
        try:
            content = self.path.read_bytes()
            digest, content = content[:DIGEST_BYTES], content[DIGEST_BYTES:]
            if digest != sha256(content).digest():
                raise ValueError("the digest does not match")
            progress, _, tensors = content.partition(b"\n")
            return from_json(Progress, json.loads(progress)[__version__]), tensors
        except (OSError, LookupError, TypeError, ValueError) as error:
            raise SynthtabError(
                f"{self.path} is damaged, or is no checkpoint of synthtab {__version__}. "
                "Leave out --resume to start again."
            ) from error
