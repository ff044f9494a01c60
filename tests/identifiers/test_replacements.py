import ipaddress
import json
import uuid

import numpy as np
import pandas as pd
import pytest
from faker.providers.person.en_US import Provider as Americans

from synthtab.core import records
from synthtab.core.cells import Cells
from synthtab.core.errors import SynthtabError
from synthtab.identifiers import IdentifierGenerator
from synthtab.identifiers.detection.evidence import LONGEST
from synthtab.schema import infer_schema
from tests.identifiers.samples import ROWS, drawn, invent, people, replaced, schema_of, visits


@pytest.mark.parametrize(
    ("make", "pattern"),
    [
        (lambda f: f.bothify("??-#####").upper(), r"[A-Z]{2}-\d{5}"),
        (lambda f: f.numerify("INV/2024/######"), r"INV/2024/\d{6}"),
        (lambda f: f.numerify("(%##) ###-####"), r"\([1-9]\d\d\) \d{3}-\d{4}"),
        (lambda f: f.mac_address(), r"([\da-f]{2}:){5}[\da-f]{2}"),
        (lambda f: f.numerify("**** ####"), r"\*{4} \d{4}"),
        (lambda f: f.free_email(), r"[a-z]+\.[a-z]+@example\.(com|org|net)"),
        (lambda f: f.uri(), r"https?://www\.example\.com/\w+/\d+"),
        (lambda f: f"{f.last_name()}, Mrs. {f.first_name()}", r"\w+, M(r|rs|s)\. \w+"),
        (lambda f: f"{f.last_name()}^{f.first_name()}".upper(), r"[A-Z]+\^[A-Z]+"),
        (lambda f: f"Dr. {f.last_name()}", r"Dr\. \w+"),
        (lambda f: f"{f.first_name()} {f.last_name()[0]}.", r"\w+ [A-Z]\."),
        (lambda f: f"@{f.user_name()}", r"@[a-z]+_[a-z]+"),
        (lambda f: f.street_address(), r"\d+ \w+ \w+.*"),
    ],
)
def test_replacements_have_the_shape_of_the_original(make, pattern):
    assert replaced({"a": drawn(make)})["a"].str.fullmatch(pattern).all()


def test_replacements_pass_the_checks_that_other_programs_make():
    out = replaced(
        {
            "card": drawn(lambda f: f.credit_card_number("visa16")),
            "iban": drawn(lambda f: f.iban(), locale="de_DE"),
            "session": drawn(lambda f: f.uuid4()),
            "ip": drawn(lambda f: f.ipv4_public()),
        }
    )
    for card, iban, session, ip in out.itertuples(index=False):
        weighted = (int(digit) * (2 - place % 2) for place, digit in enumerate(card))
        assert sum(sum(divmod(term, 10)) for term in weighted) % 10 == 0
        assert int("".join(str(int(symbol, 36)) for symbol in iban[4:] + iban[:4])) % 97 == 1
        assert uuid.UUID(session).version == 4
        assert ipaddress.ip_address(ip).is_private


def test_a_counter_keeps_counting_past_the_real_rows():
    out = replaced({"id": [f"R{row:05}" for row in range(1, ROWS + 1)]}, rows=1000)
    assert out["id"].tolist() == [f"R{row:05}" for row in range(1, 1001)]


def test_blanks_keep_their_rate_and_spelling():
    phones = people(ROWS)["phone"].tolist()
    phones[:72] = [""] * 48 + ["Anonymous"] * 24
    shares = replaced({"phone": phones}, rows=1000)["phone"].value_counts(normalize=True)
    assert (shares[""], shares["Anonymous"]) == pytest.approx((0.2, 0.1))


def test_filler_is_about_as_long_as_the_text():
    notes = pd.Series(drawn(lambda f: f.paragraph()))
    filler = replaced({"notes": notes})["notes"]
    assert filler.str.len().mean() == pytest.approx(notes.str.len().mean(), rel=0.1)


def test_towns_that_are_too_rare_to_learn_become_other_towns():
    towns = pd.Series(drawn(lambda f: f.city()))
    made = replaced({"BillingCity": towns})["BillingCity"]
    assert made.str.match(r"(North|South|East|West|New|Lake|Port) [A-Z]").mean() > 0.3
    assert made.isin(towns).mean() < 0.1


@pytest.mark.parametrize("holders", [1, 6])
@pytest.mark.parametrize("header", ["notes", "id"])
def test_a_huge_cell_makes_no_huge_replacements(header, holders):
    cells = drawn(lambda f: f.sentence() if header == "notes" else f.uuid4())
    cells[:holders] = [f"{row}" + "a" * 100_000 for row in range(holders)]
    invented = replaced({header: cells})[header]
    assert invented.str.len().max() <= LONGEST


def test_a_pattern_with_too_few_values_is_refused():
    identifiers = schema_of({"id": [f"{a}{b}" for a in "ABCDEFGH" for b in "ABCDE"]}).identifiers
    assert invent(identifiers, rows=676)["id"].is_unique
    with pytest.raises(SynthtabError, match="only 676 values and 677 are needed"):
        invent(identifiers, rows=677)


def test_one_id_has_one_name_and_recurs_as_often():
    out = replaced(visits(60)[["code", "name", "phone"]], rows=1200)
    assert out["code"].nunique() == pytest.approx(120, abs=2)
    assert (out.groupby("code").nunique() == 1).all(axis=None)


def test_the_columns_of_one_person_agree_and_two_people_differ():
    staff, managers = people(ROWS), visits(30, ROWS, seed=1)
    out = replaced(
        {
            "manager": managers["name"],
            "emergency contact": people(ROWS, seed=2)["name"],
            "spouse": people(ROWS, seed=2)["first"] + " " + staff["last"],
            "first name": staff["first"],
            "last name": staff["last"],
            "work email": staff["email"],
            "home email": staff["email"].str.replace("corp", "home"),
            "manager email": managers["email"],
        }
    )
    names = out["first name"] + " " + out["last name"]

    def owner(column):
        return out[column].str.replace("@.*", "", regex=True).str.replace(".", " ").str.title()

    assert owner("work email").equals(names)
    assert owner("home email").equals(names)
    assert owner("manager email").equals(out["manager"])
    for other in ("manager", "emergency contact", "spouse"):
        assert not (out[other] == names).any()


def test_addresses_stay_unique_where_names_are_blank_or_run_out():
    table = people(ROWS)[["name", "email"]].copy()
    table.iloc[:30, 0] = table.iloc[30:90, 1] = ""
    emails = replaced(table, rows=20_000, locale="ja_JP")["email"]
    assert emails[emails != ""].is_unique


def test_names_agree_with_the_sex_in_the_row():
    identifiers = schema_of(people(ROWS)[["first", "last", "email", "sex"]]).identifiers
    sexes = Cells.of_labels(["F", "M", None] * 100)
    out = IdentifierGenerator(identifiers, 300, np.random.default_rng(0), "en_US").draw(
        300, {"sex": sexes}
    )
    assert set(out["first"][0::3]) <= set(Americans.first_names_female)
    assert set(out["first"][1::3]) <= set(Americans.first_names_male)
    assert out["email"].str.split(".").str[0].tolist() == out["first"].str.lower().tolist()
    assert out["email"].is_unique


def test_the_locale_chooses_the_script_and_addresses_stay_ascii():
    identifiers = schema_of(people(ROWS)[["name", "email"]]).identifiers
    out = invent(identifiers, locale="ru_RU")
    assert out["name"].str.fullmatch("[А-Яа-яЁё -]+").all()
    assert out["email"].map(str.isascii).all()
    with pytest.raises(SynthtabError, match="de_DE"):
        invent(identifiers, locale="german")


def test_no_real_value_is_stored_however_often_it_recurs():
    table = visits(30)[["code", "name", "email", "phone"]].copy()
    table.iloc[:300] = ["QZX_77-planted", "Zebedee Quillfeather", "zq@planted.org", "+44 20 7946"]
    schema = schema_of(table)
    stored = json.dumps(records.to_json(schema)).lower()
    assert len(schema.identifiers) == 4
    for secret in [*table.to_numpy().ravel(), "planted", "quillfeather"]:
        assert secret.lower() not in stored


def test_other_people_in_the_same_pattern_get_the_same_replacements():
    def table(seed):
        return people(ROWS, seed)[["code", "email", "phone"]]

    assert replaced(table(0)).equals(replaced(table(3)))


@pytest.mark.parametrize(
    "dtype", ["uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
)
@pytest.mark.parametrize("lowest", [0, 0.95], ids=["whole range", "top of the range"])
def test_invented_integers_fit_the_type_that_held_the_real_ones(dtype, lowest):
    most = int(np.iinfo(dtype).max)
    keys = np.random.default_rng(0).integers(int(lowest * most), most, 40, dtype, endpoint=True)
    schema = infer_schema(pd.DataFrame({"user_id": np.tile(keys, 3)}))
    invented = schema.writer(120, np.random.default_rng(0)).render({}, 120)["user_id"]
    assert invented.dtype == dtype
    assert invented.nunique() >= 0.8 * len(set(keys))


def test_telephone_numbers_that_share_no_layout_become_fictional_ones():
    phones = [f"+{n} ({'2' * (n % 5 + 1)}) 555-{'7' * (n // 5 + 2)}" for n in range(20)]
    assert replaced({"phone": phones})["phone"].str.fullmatch(r"\d{3}55501\d\d").all()
