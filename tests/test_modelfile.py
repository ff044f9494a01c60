import json
import zipfile
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import DatabaseSynthesizer, Synthesizer, SynthtabError
from synthtab.codecs import HistoryEncoder
from synthtab.core.records import TAGS, keys_of, to_json
from synthtab.database.file import read_database_options
from synthtab.database.finding import find_layout
from synthtab.io import read_table
from synthtab.model.database.fitted import DatabaseManifest
from synthtab.model.file import FORMAT, load_database_model, load_model, weight_name
from synthtab.model.fitted import Manifest
from synthtab.nn import DESIGNS, Architecture, Network
from synthtab.runtime.pool import worker_pool
from tests.database.databases import assert_sound
from tests.nn.test_contract import SLOTS, every_row

SAVED = Path(__file__).parent / "saved"
LATEST = SAVED / f"format-{FORMAT}.synthtab"


def rewritten(target, change, original=LATEST):
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(target, "w") as archive:
        document = json.loads(source.read("model.json"))
        change(document)
        archive.writestr("model.json", json.dumps(document))
        archive.writestr("weights.safetensors", source.read("weights.safetensors"))
    return target


@torch.no_grad()
def log_likelihoods(fitted, table):
    """The mean for each slot or, in histories, for each quarter of the rows."""
    if fitted.manifest.schema.hierarchy:
        return fitted.score(table).log_likelihood.to_numpy().reshape(4, -1).mean(1).tolist()
    rows = fitted.manifest.schema.parse(table)
    return fitted.network(fitted.manifest.codec.encode(rows)).mean(0).tolist()


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_model_of_each_format_still_gives_its_table_the_same_likelihood(version):
    fitted = load_model(SAVED / f"format-{version}.synthtab")
    table = read_table(SAVED / f"format-{version}.csv").frame
    expected = json.loads((SAVED / f"format-{version}.json").read_text())["log_likelihoods"]
    assert log_likelihoods(fitted, table) == pytest.approx(expected, abs=0.02)  # bf16 or not


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_model_of_each_format_samples_and_its_schema_file_is_accepted(version):
    table = read_table(SAVED / f"format-{version}.csv").frame
    made = Synthesizer.load(SAVED / f"format-{version}.synthtab").sample(200)
    assert list(made) == list(table)
    assert (made.monthly_total.astype(float) >= made.plan_price.astype(float)).all()
    again = Synthesizer(0, schema=SAVED / f"format-{version}.toml", max_time=0).fit(table)
    assert list(again.sample(5)) == list(table)


def saved_database(version):
    paths = sorted((SAVED / f"format-{version}-database").glob("*.csv"))
    return {path.stem: read_table(path).frame for path in paths}


@torch.no_grad()
def stage_likelihoods(fitted, frames):
    manifest, layout, found = fitted.manifest, fitted.manifest.schema.layout, []
    linked = manifest.plan.completed(manifest.schema.parse(frames), layout)
    for stage, own, network in zip(
        manifest.plan.stages, manifest.stages, fitted.networks, strict=True
    ):
        nesting, cells = stage.nesting(linked, layout), stage.all_cells(linked, layout)
        with worker_pool(torch.device("cpu")) as pool:
            batch = HistoryEncoder(own.codec, nesting, cells, pool).encode(np.arange(len(nesting)))
        found.append(network(batch).sum(1).mean().item())
    return found


@pytest.mark.parametrize("version", range(5, FORMAT + 1))
def test_a_database_of_each_format_has_the_same_likelihood_and_samples(version):
    path, frames = SAVED / f"format-{version}-database.synthtab", saved_database(version)
    fitted = load_database_model(path)
    expected = json.loads((SAVED / f"format-{version}.json").read_text())["stage_likelihoods"]
    assert stage_likelihoods(fitted, frames) == pytest.approx(expected, abs=0.02)
    made = DatabaseSynthesizer.load(path).sample(0.5)
    assert {name: list(made[name]) for name in made} == {n: list(frames[n]) for n in frames}
    assert_sound(made, fitted.manifest.schema.source)
    options = read_database_options(path.with_suffix(".toml"), (), (), 5, "en_US", False)
    links = find_layout(frames, options).links
    assert {k.name for k in links} == {k.name for k in fitted.manifest.schema.source.links}


def test_a_loaded_model_is_fitted_again_with_its_options(tmp_path):
    table = read_table(SAVED / "format-1.csv").frame
    age = "[columns.age]\nmin = 18\nexamples = [7777777]"
    (tmp_path / "s.toml").write_text(f"[columns.state]\ndrop = true\n{age}")
    options = {"min_count": 20, "locale": "de_DE", "architecture": "nade", "max_time": 0}
    table = table.assign(age=range(len(table)))
    Synthesizer(3, schema=tmp_path / "s.toml", **options).fit(table).save(tmp_path / "first")
    Synthesizer.load(tmp_path / "first").fit(table).save(tmp_path / "second")
    first, second = (load_model(tmp_path / name).manifest for name in ("first", "second"))
    assert replace(first, notices=()) == replace(second, notices=())
    assert "7777777" not in json.dumps(to_json(first))


def test_an_older_model_is_fitted_again_with_the_options_that_it_shows(tmp_path):
    def stricter(document):
        document["model"].update(min_count=20)
        state = next(c for c in document["model"]["schema"]["columns"] if c["name"] == "state")
        state.update(dropped=True, reason="the schema file says so")

    path = rewritten(tmp_path / "m", stricter, SAVED / "format-1.synthtab")
    options = load_model(path).manifest.schema_options
    assert (options.min_count, options.overrides.columns["state"]) == (20, {"drop": True})


def test_a_loaded_private_model_refuses_another_fit():
    with pytest.raises(SynthtabError, match="epsilon"):
        Synthesizer.load(SAVED / "format-2.synthtab").fit(read_table(SAVED / "format-2.csv").frame)


def records_within(kind, found):
    """The keys of each stored record, by its tag. A record without a tag raises."""
    if is_dataclass(kind) and TAGS[kind] not in found:
        found[TAGS[kind]] = list(keys_of(kind).values())
        for name in keys_of(kind):
            records_within(get_type_hints(kind)[name], found)
    for part in get_args(kind):
        records_within(part, found)
    return found


@pytest.mark.parametrize("version", range(2, FORMAT + 1))
def test_every_tag_and_key_of_each_format_is_still_read(version):
    """A saved model cannot hold every kind of record, so their tags and keys lie beside it."""
    now = records_within(Manifest | DatabaseManifest, {})
    for tag, keys in json.loads((SAVED / f"format-{version}.json").read_text())["records"].items():
        assert set(keys) <= set(now[tag])


def test_no_two_records_share_a_tag():
    assert len(set(TAGS.values())) == len(TAGS)


def test_the_latest_format_is_what_is_written():
    """If this fails, the format has changed: raise FORMAT, migrate, and save a new file too."""
    with zipfile.ZipFile(LATEST) as archive:
        assert archive.namelist() == ["model.json", "weights.safetensors"]
        stored = json.loads(archive.read("model.json"))["model"]
    assert to_json(load_model(LATEST).manifest) == stored
    with zipfile.ZipFile(path := SAVED / f"format-{FORMAT}-database.synthtab") as archive:
        stored = json.loads(archive.read("model.json"))["database"]
    assert to_json(load_database_model(path).manifest) == stored


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = rewritten(tmp_path / "m", lambda document: document.update(format=99))
    with pytest.raises(SynthtabError, match=r"format 99.*Upgrade synthtab"):
        Synthesizer.load(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda document: document.pop("format"),
        lambda document: document["model"].pop("codec"),
        lambda document: document["model"].update(seed="seven"),
        lambda document: document["model"]["architecture"].update(width=8),
        lambda document: document["model"]["schema"].update({"is": "os.system"}),
    ],
)
def test_a_manifest_of_another_shape_is_damage(tmp_path, change):
    with pytest.raises(SynthtabError, match="damaged"):
        Synthesizer.load(rewritten(tmp_path / "m", change))


@settings(max_examples=40)
@given(st.floats(0, 0.9999), st.booleans())
def test_a_cut_or_flipped_file_is_refused_or_unharmed(tmp_path_factory, where, cut):
    content = bytearray(LATEST.read_bytes())
    place = int(where * len(content))
    content[place] ^= 0xFF
    path = tmp_path_factory.mktemp("damaged") / "m"
    path.write_bytes(content[:place] if cut else content)
    try:
        made = Synthesizer.load(path).sample(5)
    except SynthtabError as error:
        assert "damaged" in str(error)  # noqa: PT017
    else:
        pd.testing.assert_frame_equal(made, Synthesizer.load(LATEST).sample(5))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SynthtabError, match="No such file"):
        Synthesizer.load(tmp_path / "none")


@pytest.mark.parametrize("name", DESIGNS)
def test_saved_weights_of_each_architecture_still_mean_the_same(name):
    """The files hold the weights of every architecture, and what each made of the same rows."""
    files = map(safetensors.torch.load_file, SAVED.glob("format-*-architectures.safetensors"))
    saved = {key: tensor for file in files for key, tensor in file.items()}
    own = {key.partition("/")[2]: saved[key] for key in saved if key.startswith(f"{name}/")}
    expected, network = own.pop("expected"), Network(SLOTS, tiny(name), torch.Generator())
    network.load_state_dict({weight_name(key): each for key, each in own.items()})
    assert (network(every_row()) - expected).abs().mean() < 0.02  # CPUs differ in having bf16


def tiny(name):
    return Architecture(width=8, layers=0 if name == "made" else 1, components=4, name=name)
