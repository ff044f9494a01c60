"""The model file: a zip archive of `model.json` and `weights.safetensors`."""

import json
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch

from synthtab import __version__
from synthtab.core.errors import SynthtabError
from synthtab.core.files import written_whole
from synthtab.core.records import from_json, to_json
from synthtab.model.database.fitted import DatabaseManifest, DatabaseModel
from synthtab.model.fitted import FittedModel, Manifest
from synthtab.model.options import FitOptions
from synthtab.nn import Network
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions

FORMAT = 7
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
PROSE = "prose."  # before the names of the language models' weights

AnyManifest = Manifest | DatabaseManifest
Model = TypeVar("Model", FittedModel, DatabaseModel)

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


def save_model(model: FittedModel | DatabaseModel, path: Path) -> None:
    """A database's weights are named after their network's place, as in `0.trunk.norm.weight`."""
    if isinstance(model, DatabaseModel):
        kind, state = "database", torch.nn.ModuleList(model.networks).state_dict()
    else:
        kind, state = "model", model.network.state_dict()
        state |= torch.nn.ModuleList(model.language_models).state_dict(prefix=PROSE)
    document = {"format": FORMAT, "synthtab": __version__, kind: to_json(model.manifest)}
    weights = {name: tensor.cpu() for name, tensor in state.items()}
    members = {MANIFEST: json.dumps(document).encode(), WEIGHTS: safetensors.torch.save(weights)}
    with written_whole(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so that one seed gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def load_model(path: Path) -> FittedModel:
    if isinstance(model := load_either(path), DatabaseModel):
        raise SynthtabError(
            f"{path} is the model of a database, and this needs that of one table. To draw from "
            "it, use synthtab sample or DatabaseSynthesizer.load. To impute or score, fit the "
            "table alone."
        )
    return model


def load_database_model(path: Path) -> DatabaseModel:
    if isinstance(model := load_either(path), FittedModel):
        raise SynthtabError(
            f"{path} is the model of one table, and not of a database. Use Synthesizer.load."
        )
    return model


def load_either(path: Path) -> FittedModel | DatabaseModel:
    """On the CPU, wherever it was fitted."""
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            document = json.loads(archive.read(MANIFEST))
            if document["format"] > FORMAT:
                raise SynthtabError(
                    f"{path} has format {document['format']}, from a newer synthtab; this one "
                    f"({__version__}) reads up to format {FORMAT}. Upgrade synthtab."
                )
            weights = safetensors.torch.load(archive.read(WEIGHTS))
            if "database" in document:
                stored = from_json(DatabaseManifest, document["database"])
                networks = stored.networks()
                torch.nn.ModuleList(networks).load_state_dict(weights)
                return DatabaseModel(stored, networks)
            manifest = from_json(Manifest, document["model"])
            codec = manifest.codec
            network = Network(codec.slots, manifest.architecture, torch.Generator(), codec.cues)
            language_models = tuple(each.network(torch.Generator()) for each in manifest.prose)
            theirs = {
                n.removeprefix(PROSE): weights.pop(n) for n in [*weights] if n.startswith(PROSE)
            }
            torch.nn.ModuleList(language_models).load_state_dict(theirs)
            network.load_state_dict({weight_name(name): each for name, each in weights.items()})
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
    if document["format"] < 3 and not manifest.ledger:
        manifest = _with_options(manifest)
    return FittedModel(manifest, network, language_models)


def weight_name(saved: str) -> str:
    """Format 1 has the transformer's weights outside the trunk. Both it and 2 say `routes`."""
    name = "trunk." * saved.startswith(("gru.", "blocks.", "norm.")) + saved
    return name.replace(".routes", ".static_attention")


def _with_options(manifest: Manifest) -> Manifest:
    """Formats 1 and 2 do not hold the user's options, but show those that protect people."""
    schema = manifest.schema
    columns: dict[str, dict[str, Any]] = {
        column.name: {"drop": True} if column.dropped else {"kind": column.kind}
        for column in schema.columns
        if column.reason.startswith(("the schema file says so", "it was declared so"))
    }
    overrides = Overrides(columns, rules=schema.rules, rules_off=schema.rules_off)
    options = SchemaOptions(overrides, schema.subject, manifest.min_count, schema.locale)
    return replace(
        manifest, schema_options=options, fit_options=FitOptions(manifest.architecture.name)
    )
