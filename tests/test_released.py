"""The public names, arguments and flags of release 0.6. Later releases may only add to them."""

from inspect import signature
from operator import attrgetter

import pytest
from typer.main import get_command

import synthtab
from synthtab.cli.app import app

COLUMNS = "schema=None min_count=5 locale='en_US'"
FIT = f"""seed=None * device='auto' max_time=None {COLUMNS} mmd_kernel='gaussians'
    architecture='trade' scheduled_sampling=0.0 epsilon=None delta=None"""

# Those before a star can be passed by position.
ARGUMENTS = {
    "Assessment.to_html": "self path=None",
    "Assessment.to_json": "self path=None",
    "DatabaseSynthesizer": f"{FIT} copy=() synthesise=()",
    "DatabaseSynthesizer.fit": "self tables",
    "DatabaseSynthesizer.load": "path * device='auto'",
    "DatabaseSynthesizer.sample": "self scale=1.0 * seed=None",
    "DatabaseSynthesizer.save": "self path",
    "DensityEstimator": "architecture=None * preset=None seed=None device='auto' settings",
    "DensityEstimator.exposure_bias": "self rows * seed=None",
    "DensityEstimator.fit": "self rows validation=None",
    "DensityEstimator.sample": "self rows * seed=None",
    "DensityEstimator.score_samples": "self rows",
    "Synthesizer": f"{FIT} subject=None independent_rows=False",
    "Synthesizer.exposure_bias": "self table * seed=None",
    "Synthesizer.fit": "self table",
    "Synthesizer.impute": "self table * method='draw' seed=None",
    "Synthesizer.load": "path * device='auto'",
    "Synthesizer.sample": """self rows=None * seed=None where=() balance=None given=None
        subjects=None""",
    "Synthesizer.save": "self path",
    "Synthesizer.score_samples": "self table",
    "Synthesizer.score_table": "self table",
    "evaluate": f"""real synthetic holdout=None * targets=() queries=None regression=()
        replicates=() {COLUMNS} subject=None independent_rows=False copy=() synthesise=() seed=0""",
}

ATTRIBUTES = {
    "Assessment": "aggregates findings passed queries regressions verdict",
    "DatabaseSynthesizer": "ledger seed",
    "DensityEstimator": "seed",
    "Synthesizer": "ledger seed",
}

FLAGS = {
    "generate": """
        --table --database --include --exclude --query --copy --synthesise --synthesize --out
        --replace --cover-enums --rows --scale --replicates --model --seed --subjects --where
        --balance --given --report --no-report --json --check --target --queries --regression
        --holdout-share --save-holdout --schema --subject --min-count --locale
        --independent-rows --epsilon --delta --device --max-time --resume --checkpoint-every
        --architecture --mmd-kernel --scheduled-sampling --sheet --encoding --separator --header
        --no-header
    """,
    "inspect": """
        --table --database --include --exclude --query --copy --synthesise --synthesize --out
        --schema --subject --min-count --locale --independent-rows --sheet --encoding
        --separator --header --no-header
    """,
    "fit": """
        --table --database --include --exclude --query --copy --synthesise --synthesize --model
        --seed --schema --subject --min-count --locale --independent-rows --epsilon --delta
        --device --max-time --resume --checkpoint-every --architecture --mmd-kernel
        --scheduled-sampling --sheet --encoding --separator --header --no-header
    """,
    "sample": """
        --model --out --replace --cover-enums --rows --scale --replicates --seed --subjects
        --where --balance --given --device
    """,
    "impute": """
        --model --table --out --method --seed --device --sheet --encoding --separator --header
        --no-header
    """,
    "score": """
        --model --table --out --device --sheet --encoding --separator --header --no-header
    """,
    "evaluate": """
        --real --database --include --exclude --query --copy --synthesise --synthesize
        --synthetic --holdout --seed --report --no-report --json --check --target --queries
        --regression --schema --subject --min-count --locale --independent-rows --sheet
        --encoding --separator --header --no-header
    """,
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_arguments_keep_their_names_places_and_defaults(name):
    placed, _, named = (part.split() for part in ARGUMENTS[name].partition("*"))
    now = {
        str(each.replace(annotation=each.empty)).lstrip("*"): each.kind
        for each in signature(attrgetter(name)(synthtab)).parameters.values()
    }
    positional = [text for text, kind in now.items() if kind.name == "POSITIONAL_OR_KEYWORD"]
    assert positional[: len(placed)] == placed
    assert set(named) <= set(now)
    assert all("=" in added for added in set(now) - {*placed, *named})


def test_names_and_attributes_stay():
    assert {*ATTRIBUTES, "SynthtabError", "evaluate"} <= set(synthtab.__all__)
    assert issubclass(synthtab.SynthtabError, ValueError)
    for name, attributes in ATTRIBUTES.items():
        assert set(attributes.split()) <= set(dir(getattr(synthtab, name)))


@pytest.mark.parametrize("command", FLAGS)
def test_flags_stay(command):
    options = get_command(app).commands[command].params
    now = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    assert set(FLAGS[command].split()) <= now
