import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.cells import Cells, take
from synthtab.core.errors import SynthtabError
from synthtab.core.records import from_json, to_json
from synthtab.schema import Overrides, Schema, read_overrides
from synthtab.schema.documents.search import MOST_FIELDS, ShapeSearch, bounded
from synthtab.schema.documents.syntax import Spacing, read_json
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.schema.files import write_schema

ROWS = 120
TAGS = ["bulk", "eco", "gift", "kids", "new", "red"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab.[é", max_size=2), inner)
    ),
    max_leaves=6,
)


def profiled(cells, columns=None, *, is_private=False, **others):
    frame = pd.DataFrame({"c": cells, **others})
    return TableProfile(frame, SchemaOptions(Overrides(columns or {})), is_private=is_private)


def written(profile, rows=None, **how):
    """The table from its own cells, by a schema that has been through a model file."""
    schema = from_json(Schema, json.loads(json.dumps(to_json(profile.schema))))
    writer = schema.writer(len(profile), np.random.default_rng(0), **how)
    return writer.render(profile.rows if rows is None else rows, len(profile))


def shuffled(profile):
    """Fields that have nothing to do with each other, as the worst of models would draw them."""
    rng = np.random.default_rng(0)
    return {name: cells[rng.permutation(len(cells))] for name, cells in profile.rows.items()}


def varied(n):
    cell = {"size": n % 30, "zip": ["0150", "8001"][n % 2], "note": [None, "", "é", "x"][n % 4]}
    cell |= {"gift": {"wrap": n % 2 == 0}} if n % 3 else {}
    return cell | {"either": [1, "one", [1, 2]][n // 3 % 3], "on": f"2020-01-{n % 28 + 1:02}"}


@pytest.mark.parametrize(
    "style",
    [{}, {"separators": (",", ":"), "ensure_ascii": False}, {"indent": 2}, {"indent": "\t"}],
)
def test_cells_are_put_together_as_they_were(style):
    cells = [json.dumps(varied(n), **style) if n % 11 else "" for n in range(ROWS)]
    profile = profiled(cells)
    assert profile.schema.measures["c.size"] == "number"
    assert profile.schema.measures["c.on"] == "time"
    assert written(profile)["c"].tolist() == cells
    assert written(profile, typed=True)["c"].fillna("").tolist() == cells


def test_numerals_and_scalars_keep_their_spelling():
    cells = [[f'{{"p": {n}.50}}', f'"{n % 3}"', "null", str(n), "[]"][n % 5] for n in range(ROWS)]
    assert written(profiled(cells))["c"].tolist() == cells


@given(VALUES, st.sampled_from([None, 1]), st.booleans())
def test_spacing_is_found_and_written(value, indent, is_ascii):
    text = json.dumps([value], indent=indent, ensure_ascii=is_ascii)
    assert json.loads(Spacing.of([text]).write(read_json(text))) == [value]


@settings(max_examples=15, deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=5))
def test_whatever_is_drawn_is_json(values):
    cells = [json.dumps([values[n % len(values)]]) for n in range(30)]
    profile = profiled(cells, {"c": {"kind": "json"}}, n=np.arange(30) % 3)
    for cell in written(profile, shuffled(profile))["c"]:
        assert len(json.loads(cell)) == 1


def test_frames_keep_their_labels_and_python_values():
    frame = pd.DataFrame({0: [varied(n) for n in range(ROWS)], 1: [[n] for n in range(ROWS)]})
    frame[1] = pd.Series([[n % 30] for n in range(ROWS)], dtype=pd.ArrowDtype(pa.list_(pa.int8())))
    pd.testing.assert_frame_equal(written(TableProfile(frame, SchemaOptions())), frame)


def test_sets_stay_sorted_and_keys_stay_present_whatever_is_drawn():
    rng = np.random.default_rng(0)
    tags = [sorted(rng.choice(TAGS, n % 5, replace=False).tolist()) for n in range(ROWS)]
    cells = [{"tags": each, "n": n % 9} if n % 7 else None for n, each in enumerate(tags)]
    profile = profiled(cells)
    made = written(profile, shuffled(profile))["c"].dropna()
    assert all(list(cell) == ["tags", "n"] for cell in made)
    assert all(cell["tags"] == sorted(set(cell["tags"]) & set(TAGS)) for cell in made)
    assert {len(cell["tags"]) for cell in made} == {0, 1, 2, 3, 4}


def test_a_matrix_stays_one_whatever_is_drawn():
    profile = profiled([[[n % 31] * (1 + n % 3)] * (1 + n % 4) for n in range(ROWS)])
    assert all(np.array(cell).ndim == 2 for cell in written(profile, shuffled(profile))["c"])


def test_long_lists_keep_their_lengths_within_the_limit_on_fields():
    cells = [[[n % 7] * 30] * (20 + n % 30) for n in range(60)]
    profile = profiled(cells)
    assert len(profile.schema.columns) <= 60
    assert written(profile)["c"].tolist() == cells


def test_wide_and_deep_cells_are_cut_with_a_notice():
    rows, cell = np.arange(5), {key: {f"k{n}": True for n in range(90)} for key in "abc"}
    wide, is_cut = bounded(ShapeSearch(rows, 5, ["c"]).node("c", rows, [cell] * 5))
    assert is_cut
    assert MOST_FIELDS - 3 < len(list(wide.fields())) <= MOST_FIELDS
    deep = profiled(["[" * 300 + str(n) + "]" * 300 for n in range(21)], n=range(21))
    assert written(deep)["c"][0] == "[" * 9 + "]" * 9
    assert "will not be learned" in deep.schema.notices[0]


def test_a_few_common_cells_stay_a_category_unless_they_hold_details():
    assert not profiled(["{}", '["a", "b"]'] * 20).schema.json.columns
    assert "corp" not in written(profiled(["{}", '{"to": "ann@corp.com"}'] * 20)).to_csv()


def test_keys_are_counted_by_subjects_and_not_by_rows():
    cells = [{"n": n % 25} | ({"hiv": True} if n < 12 else {}) for n in range(ROWS)]
    profile = profiled(cells, customer_id=[f"C{n // 3:04}" for n in range(ROWS)])
    assert "hiv" not in json.dumps(to_json(profile.schema))
    assert "c.hiv" in profiled(cells).schema.measures
    stricter = profiled(cells, {"c": {"min_count": 13}}).schema
    assert [(column.name, column.min_count) for column in stricter.columns] == [("c.n", 13)]


@pytest.mark.parametrize("people", [12, ROWS])
@pytest.mark.parametrize("key", ["ann{}@corp.com", "90417{:03}"])
def test_a_map_s_keys_are_never_stored_in_its_shape(key, people):
    profile = profiled([{key.format(n % people): n % 3} for n in range(ROWS)], n=range(ROWS))
    stored, made = json.dumps(to_json(profile.schema)), written(profile)["c"]
    assert all(len(cell) == 1 for cell in made)
    assert not any(key.format(n) in stored for n in range(people))
    assert "corp" not in str(made.tolist()) or "@" not in key


def test_identifiers_inside_are_invented_wherever_the_shape_has_them():
    cells = [{"n": n % 9} | ({"email": f"ann{n}@corp.com"} if n % 2 else {}) for n in range(ROWS)]
    made = written(profiled(cells))["c"]
    assert ["email" in cell for cell in made] == ["email" in cell for cell in cells]
    emails = [cell["email"] for cell in made[1::2]]
    assert len(set(emails)) == len(emails)
    assert all("@example." in email for email in emails)


def test_an_item_of_a_list_is_not_the_subject():
    cells = [[f"ann{n * 7 % 50}@corp.com"] * (n % 2) for n in range(2 * ROWS)]
    assert profiled(cells).schema.subject is None


def test_a_list_s_places_end_where_their_labels_are_too_rare():
    cells = [[f"t{n % 8}"] + [f"t{n}"] * (n < 15) for n in range(ROWS)]
    made = written(profiled(cells))["c"]
    assert made.map(len).tolist() == list(map(len, cells))
    assert {tag for cell in made for tag in cell} == {f"t{n}" for n in range(8)}


def test_a_label_that_is_no_number_never_stands_for_one():
    profile = profiled([{"n": n % 30} for n in range(ROWS)])
    rows = {"c.n": Cells.of_labels(["redacted", "007"] * (ROWS // 2))}
    assert written(profile, take(rows, np.arange(ROWS)))["c"].tolist() == [{"n": 7}] * ROWS


def test_the_schema_file_shows_the_fields_and_corrects_them(tmp_path):
    cells = [[{"sku": n % 30, "note": "x"}] * (1 + n % 2) for n in range(ROWS)]
    profile = profiled(cells)
    write_schema(profile.schema, tmp_path / "s.toml")
    said = read_overrides(tmp_path / "s.toml").columns
    assert list(said)[:3] == ["c", "c:length", "c[1].sku"]
    assert profiled(cells, said).schema.json.fields == profile.schema.json.fields

    corrected = profiled(cells, {"c[].note": {"drop": True}, "c[1].sk": {"kind": "code"}})
    assert written(corrected)["c"][1] == [{"sku": 1}, {"sku": 1}]
    assert "'c[1].sku'" in corrected.schema.notices[0]
    assert not profiled(cells, {"c": {"kind": "category"}}).schema.json.columns
    with pytest.raises(SynthtabError, match="none of its values is JSON"):
        profiled(["a", "b"] * 20, {"c": {"kind": "json"}})


def test_a_private_shape_is_empty_or_declared():
    cells, others = [json.dumps(varied(n)) for n in range(ROWS)], {"n": np.arange(ROWS) % 3}
    assert set(written(profiled(cells, is_private=True, **others))["c"]) == {"{}"}
    declared = profiled(cells, {"c": {"examples": ['{"size":1}']}}, is_private=True, **others)
    assert written(declared)["c"][7] == '{"size":7}'
    visits = [{"customer_id": f"C{n // 3:04}"} for n in range(ROWS)]
    with pytest.raises(SynthtabError, match=r"'c\.customer_id' says whose each row is"):
        profiled(visits, is_private=True, **others)
