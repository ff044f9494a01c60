import math
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch

from synthtab import DatabaseSynthesizer, Synthesizer, SynthtabError
from synthtab.core.cells import take
from synthtab.evaluation.intake import build_study
from synthtab.evaluation.privacy.prose import attack_prose
from synthtab.model.prose import Author
from synthtab.model.prose_fit import ProseFit
from synthtab.runtime.ranks import ALONE
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile

PROSE = {"title": {"kind": "prose"}, "body": {"kind": "prose"}}
PRAISE, BLAME = ["lovely", "superb"], ["awful", "flimsy"]
ENDINGS = ["My sister has one too!", "I spoke to Sarah Connor.", "Call 415-867-5309."]
SECRETS = {
    "My word is quillfeather.": 50,  # how often one subject writes it
    "My coat spoke to the sister.": 50,
    "The one lamp has my call too.": 1,
}


def reviews(count, seed=0):
    rng = np.random.default_rng(seed)
    stars, items = rng.integers(1, 6, count), rng.choice(["coat", "lamp", "gift"], count)
    words = np.where(stars > 3, rng.choice(PRAISE, count), rng.choice(BLAME, count))
    parts = zip(items, words, rng.choice(ENDINGS, count), strict=True)
    bodies = [None if i == "gift" else f"The {i} is {word}. {end}" for i, word, end in parts]
    columns = {"stars": stars, "item": items, "title": [f"So {w}" for w in words], "body": bodies}
    return pd.DataFrame({"customer": [f"C{seed}{n:05}" for n in range(count)], **columns})


def profile_of(table, columns=PROSE):
    return TableProfile(table, SchemaOptions(Overrides(columns), "customer", independent_rows=True))


@pytest.fixture
def schema(tmp_path):
    path = tmp_path / "schema.toml"
    path.write_text('[columns.title]\nkind = "prose"\n[columns.body]\nkind = "prose"')
    return path


@pytest.fixture(scope="module")
def made():
    """Prose for the real rows' own cells, ten times over, so that no table is fitted."""
    planted = [
        reviews(times).assign(customer=f"C9{number:05}", item="coat", body=secret)
        for number, (secret, times) in enumerate(SECRETS.items())
    ]
    table, rng = pd.concat([reviews(500), *planted], ignore_index=True), np.random.default_rng(0)
    profile, rows = profile_of(table), np.tile(np.arange(len(table)), 10)
    fit = ProseFit(profile, rng, math.inf, lambda step, steps: None)
    author = Author(*fit.fit(torch.device("cpu"), ALONE, is_cut=False), "en_US")
    texts = author.write(take(profile.rows, rows), len(rows), rng)
    return table.iloc[rows].reset_index(drop=True).assign(**texts)


def test_prose_agrees_with_its_row_and_its_title(made):
    assert ((made.body == "") == (made.item == "gift")).mean() > 0.99
    made = made[made.body != ""]
    assert (made.body.str.contains("|".join(PRAISE)) == (made.stars > 3)).mean() > 0.9
    assert (made.body.str.split().str[1] == made.item).mean() > 0.9
    assert (made.title.str[3:] == made.body.str.extract(r"is (\w+)")[0]).mean() > 0.85
    assert made.body.str.fullmatch(r"The \w+ is \w+\. [A-Z].*[.!]").mean() > 0.85


def test_planted_secrets_and_details_never_come_out(made):
    for secret in ("quillfeather", "coat spoke to", "the sister", "one lamp has", "my call too"):
        assert not made.body.str.contains(secret).any()
    assert not made.body.str.contains("Sarah Connor|867-5309").any()
    assert made.body.str.contains(r"Call \d{3}-555-01\d\d").any()


def test_a_saved_model_writes_the_same_prose_on_any_request(schema, tmp_path):
    table = reviews(200).drop(columns="customer")
    model = Synthesizer(0, schema=schema, max_time=0).fit(table)
    model.save(tmp_path / "model")
    loaded = Synthesizer.load(tmp_path / "model")
    pd.testing.assert_frame_equal(made := model.sample(1000, seed=1), loaded.sample(1000, seed=1))
    assert made.body.isna().mean() == pytest.approx(table.body.isna().mean(), abs=0.06)
    for asked in ({"rows": 5, "where": "stars = 1"}, {"given": table[["stars"]][:5]}):
        assert loaded.sample(**asked).title.str.len().min() > 0
    assert loaded.sample(0).empty
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert b"onnor" not in archive.read("model.json")


def test_a_text_that_is_constant_in_a_history_stays_so(schema):
    first = reviews(80).assign(title=lambda t: t.title + t.customer.str.replace("C", " no. "))
    table = pd.concat(
        [reviews(80, s).assign(customer=first.customer, title=first.title) for s in range(3)]
    )
    made = Synthesizer(0, schema=schema, subject="customer", max_time=0).fit(table).sample(200)
    distinct = made.groupby("customer")[["title", "body"]].nunique().max()
    assert distinct.title == 1 < distinct.body


@pytest.mark.parametrize(("copied", "status"), [(0, "pass"), (400, "fail")])
def test_the_report_finds_copied_phrases_and_rare_words(copied, status):
    def chatter(seed):
        words = np.random.default_rng(seed).zipf(1.5, (600, 12))
        return reviews(600, seed).assign(body=[" ".join(f"w{w}" for w in row) for row in words])

    real, fresh = profile_of(chatter(0)), chatter(2)
    fresh.loc[: copied - 1, "body"] = real.frame.body[:copied]
    tables = real, real.alike(fresh), real.alike(chatter(1))
    attacks, _ = attack_prose(*tables, build_study(*tables, 5, 0)[0])
    assert {a.name: a.status for a in attacks} == {"copied_phrases": status, "rare_words": status}
    alone = real, real.alike(fresh), real.alike(None)
    assert attack_prose(*alone, build_study(*alone, 5, 0)[0])[1] == ("copied_phrases", "rare_words")


def test_filler_is_the_default_and_its_notice_offers_prose():
    table = reviews(200)
    found = profile_of(table.assign(body=table.body + table.customer), {}).schema
    assert not found.prose
    assert any('kind = "prose"' in notice for notice in found.notices)


def test_what_cannot_learn_prose_refuses_it(schema):
    table = reviews(100)
    with pytest.raises(SynthtabError, match="private fit cannot learn the prose of 'title'"):
        Synthesizer(schema=schema, epsilon=1).fit(table)
    with pytest.raises(SynthtabError, match="Too few subjects have written"):
        Synthesizer(schema=schema).fit(table.assign(title=None, body=table.body[:4]))
    with pytest.raises(SynthtabError, match="is prose, which is learned"):
        Overrides({"body": {"kind": "prose", "faker": "text"}})
    schema.write_text('[tables.reviews.columns.body]\nkind = "prose"')
    with pytest.raises(SynthtabError, match="only in a table on its own"):
        DatabaseSynthesizer(schema=schema).fit({"reviews": table, "others": reviews(50, 1)})
