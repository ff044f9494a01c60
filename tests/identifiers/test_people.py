"""Names that agree with their parts, fictional telephone numbers, and what a locale lacks."""

import numpy as np
import pandas as pd
import pytest

from synthtab.core.cells import Cells
from synthtab.identifiers import IdentifierGenerator, locale_notices, overlap
from synthtab.identifiers.generation.standins import stand_in, stand_in_texts
from tests.identifiers.samples import ROWS, drawn, invent, kind_of, replaced, schema_of


def unfamiliar(seed):
    syllables = np.random.default_rng(seed).choice(["ba", "ke", "lu", "mo", "zi"], (ROWS, 4))
    return pd.Series(["".join(row).title() + "x" * seed for row in syllables])


FIRST, MIDDLE, LAST = map(unfamiliar, range(3))
LAYOUTS = {
    "whole": lambda first, middle, last: first + " " + middle + " " + last,
    "surname first": lambda first, middle, last: last + " " + first + " " + middle,
    "initial": lambda first, middle, last: last + ", " + first + " " + middle.str[0] + ".",
    "upper": lambda first, middle, last: (first + " " + middle + " " + last).str.upper(),
    "no middle": lambda first, middle, last: first + " " + last,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_full_name_is_known_by_its_parts_and_agrees_with_them(layout):
    parts = {"First Name": FIRST, "Middle Name": MIDDLE, "Last Name": LAST}
    out = replaced(parts | {"label": LAYOUTS[layout](FIRST, MIDDLE, LAST)})
    assert out["label"].equals(LAYOUTS[layout](*(out[name] for name in parts)))
    assert (out["First Name"] == out["Middle Name"]).mean() < 0.05


def test_parts_are_known_by_their_full_name():
    out = replaced(
        {"c": LAST, "a": FIRST, "b": MIDDLE, "Full Name": FIRST + " " + MIDDLE + " " + LAST}
    )
    assert out["Full Name"].equals(out["a"] + " " + out["b"] + " " + out["c"])


def test_a_middle_initial_agrees():
    initial = FIRST.str[2].str.upper() + "."
    whole = FIRST + " " + initial + " " + LAST
    out = replaced({"first": FIRST, "middle_initial": initial, "last": LAST, "name": whole})
    assert out["name"].equals(out["first"] + " " + out["middle_initial"] + " " + out["last"])


def test_someone_without_a_middle_name_has_none_in_the_full_name():
    def joined(columns):
        return pd.DataFrame(columns).agg(" ".join, axis=1).str.replace("  ", " ")

    parts = {"first": FIRST, "middle": MIDDLE.mask(MIDDLE.index % 3 > 0, ""), "last": LAST}
    identifiers = schema_of(parts | {"name": joined(parts)}).identifiers
    out = invent(identifiers)
    assert (out["middle"] == "").mean() == pytest.approx(2 / 3, abs=0.01)
    assert out["name"].tolist() == joined(out[list(parts)]).tolist()
    generator = IdentifierGenerator(identifiers, 9, np.random.default_rng(0), "en_US")
    flagged = generator.draw(9, {"middle": Cells.of_labels([None] * 9)})
    assert flagged["name"].equals(flagged["first"] + " " + flagged["last"])


def test_a_full_names_header_is_enough():
    assert kind_of("Full Name", FIRST + " " + LAST) == "name"


@pytest.mark.parametrize(
    ("locale", "real", "fictional"),
    [
        ("en_US", "(%##) ###-####", r"\([2-9]\d\d\) 555-01\d\d"),
        ("en_US", "+1-2##-###-####x###", r"\+1-[2-9]\d\d-555-01\d\dx\d{3}"),
        ("en_US", "2#########", r"[2-9]\d\d55501\d\d"),
        ("en_US", "07### ######", r"07700 900\d{3}"),
        ("en_US", "+44 (0)20 #### ####", r"\+44 \(0\)(20 7946|29 2018) 0\d{3}"),
        ("en_US", "06 ## ## ## ##", r"06 39 98 \d\d \d\d"),
        ("en_US", "(03) #### ####", r"\(0[2378]\) (5550|7010) \d{4}"),
        ("en_US", "00353 2# ### ####", r"00353 20 91\d \d{4}"),
        ("de_DE", "030/#######", r"030/23125\d{3}"),
        ("ja_JP", "090-####-####", r"090-\d{4}-\d{4}"),
        ("en_US", "+91 9#### #####", r"\+91 9\d{4} \d{5}"),
    ],
)
def test_telephone_numbers_are_fictional_and_spelled_as_the_real_ones(locale, real, fictional):
    schema = schema_of({"phone": drawn(lambda f: f.numerify(real))}, locale=locale)
    out = invent(schema.identifiers)["phone"]
    assert out.str.fullmatch(fictional).all()
    assert out.is_unique


def test_numbers_stay_unique_when_the_reserved_ones_run_out(caplog):
    real = drawn(lambda f: f.numerify("+46 70-### ## ##"))
    out = replaced({"phone": real}, rows=3000)["phone"]
    assert out.is_unique
    assert out.between("+46 70-174 06 05", "+46 70-174 06 99").sum() == 95
    assert "more numbers than the 95 that are set aside" in caplog.text


def test_a_private_fit_writes_fictional_numbers_too():
    for locale, examples, start in (
        ("fr_FR", [], "26191"),
        ("en_US", ["+44 7123 4567 89"], "+44 7700"),
    ):
        texts = stand_in_texts("phone", examples)
        out = invent({"tel": stand_in("tel", {"tel": "phone"}, texts, "", locale)})
        assert out["tel"].str.startswith(start).all()


def test_fictional_numbers_in_the_real_table_are_met_by_chance():
    real = pd.Series([f"07700 900{number:03}" for number in range(0, 1000, 2)])
    identifiers = schema_of({"phone": real}).identifiers
    (found,) = overlap({"phone": real}, invent(identifiers, 500), identifiers, "en_US")
    assert found.share > 0.3
    assert not found.copied


def test_a_locale_without_addresses_says_so_where_there_are_any():
    (notice,) = schema_of({"street": drawn(lambda f: f.street_address())}, locale="fr_BE").notices
    assert "fr_BE has no addresses" in notice
    assert "fr_FR" in notice
    assert not [*locale_notices("fr_BE", ["name"]), *locale_notices("de", ["name", "address"])]
    assert "no names" in next(locale_notices("it_CH", ["first_name"]))
