"""The model file: a zip archive of `model.json` and `weights.safetensors`."""

import json
import zipfile
import zlib
from pathlib import Path

import safetensors.torch
import torch

from synthtab import __version__
from synthtab.errors import SynthtabError
from synthtab.files import written_whole
from synthtab.fitted import Fitted, Manifest
from synthtab.models import Network
from synthtab.records import from_json, to_json

FORMAT = 2
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    safetensors.SafetensorError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)


def save(fitted: Fitted, path: Path) -> None:
    document = {"format": FORMAT, "synthtab": __version__, "model": to_json(fitted.manifest)}
    weights = {name: tensor.cpu() for name, tensor in fitted.network.state_dict().items()}
    members = {MANIFEST: json.dumps(document).encode(), WEIGHTS: safetensors.torch.save(weights)}
    with written_whole(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so that one seed gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def load(path: Path, device: torch.device) -> Fitted:
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            document = json.loads(archive.read(MANIFEST))
            if document["format"] > FORMAT:
                raise SynthtabError(
                    f"{path} has format {document['format']}, from a newer synthtab; this one "
                    f"({__version__}) reads up to format {FORMAT}. Upgrade synthtab."
                )
            manifest = from_json(Manifest, document["model"])
            network = Network(manifest.codec.slots, manifest.architecture, torch.Generator())
            weights = safetensors.torch.load(archive.read(WEIGHTS))
            network.load_state_dict(_from_format_1(weights) if document["format"] == 1 else weights)
    except SynthtabError:
        raise
    except OSError as error:
        raise SynthtabError(
            f"Cannot read the model {path}: {error.strerror or error}. Check the path."
        ) from error
    except _DAMAGE as error:
        raise SynthtabError(
            f"{path} is damaged, or is no synthtab model. Copy it again, or fit a new one."
        ) from error
    return Fitted(manifest, network.to(device))


def _from_format_1(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """It names the transformer's weights without their trunk."""
    of_trunk = "gru.", "blocks.", "norm."
    return {"trunk." * name.startswith(of_trunk) + name: each for name, each in weights.items()}
