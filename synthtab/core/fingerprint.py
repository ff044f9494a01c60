"""Telling one fit from another, as a checkpoint and the ranks of `torchrun` must."""

import json
from hashlib import blake2b

from synthtab.core.cells import Rows
from synthtab.core.records import to_json


def fingerprint_of(rows: Rows, *settings: object) -> int:
    digest = blake2b(json.dumps(to_json(settings)).encode(), digest_size=7)
    for cells in rows.values():
        digest.update(cells.numbers.tobytes() + cells.labels.codes.tobytes())
    return int.from_bytes(digest.digest())
