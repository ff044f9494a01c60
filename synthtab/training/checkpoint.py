"""Saving a fit as it goes, so that one that was killed can end as it would have."""

import json
import logging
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
from synthtab.errors import SynthtabError
from synthtab.files import written_whole
from synthtab.records import from_json, to_json
from synthtab.training.stopping import Check

DIGEST_BYTES = 32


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
    """One file, rewritten whole every so many seconds: a digest, a line of JSON, and tensors."""

    path: Path
    every: float
    resume: bool
    seed: int = 0
    fingerprint: int = 0  # of all that decides the fit: the rows, the options and the seed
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

    def save(self, progress: Progress, tensors: Sequence[Tensor]) -> bool:
        """Whether it could be written. A fit goes on without it, and the user is told once."""
        label = json.dumps({__version__: to_json(_Label(self.seed, self.fingerprint, progress))})
        numbered = {str(place): tensor.cpu().contiguous() for place, tensor in enumerate(tensors)}
        content = label.encode() + b"\n" + safetensors.torch.save(numbered)
        try:
            with written_whole(self.path) as draft:
                draft.write_bytes(sha256(content).digest() + content)
        except SynthtabError as error:
            if not self._has_failed:
                cause = getattr(error.__cause__, "strerror", error)
                logging.getLogger("synthtab").warning(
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
        return self._own()[0].progress

    @torch.no_grad()
    def restore(self, tensors: Sequence[Tensor]) -> Progress:
        """Write the saved values into the same tensors that `save` was given."""
        label, content = self._own()
        saved = safetensors.torch.load(content)
        for place, tensor in enumerate(tensors):
            tensor.copy_(saved[str(place)])
        return label.progress

    def _own(self) -> tuple[_Label, bytes]:
        label, tensors = self._read()
        if label.fingerprint != self.fingerprint:
            raise SynthtabError(
                f"{self.path} is from a fit of another table, or with another seed, other options "
                "or another number of processes. Repeat that command, or leave out --resume."
            )
        return label, tensors

    def _read(self) -> tuple[_Label, bytes]:
        try:
            content = self.path.read_bytes()
            digest, content = content[:DIGEST_BYTES], content[DIGEST_BYTES:]
            if digest != sha256(content).digest():
                raise ValueError("the digest does not match")
            label, _, tensors = content.partition(b"\n")
            return from_json(_Label, json.loads(label)[__version__]), tensors
        except (OSError, LookupError, TypeError, ValueError) as error:
            raise SynthtabError(
                f"{self.path} is damaged, or is no checkpoint of synthtab {__version__}. "
                "Leave out --resume to start again."
            ) from error
