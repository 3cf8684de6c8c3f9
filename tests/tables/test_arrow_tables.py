"""A table that is held in Arrow's columns must act as the same table in lists does."""

from dataclasses import replace
from random import Random

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit import read_table
from nl2sql_kit.tables import arrow_column, cell_index
from nl2sql_kit.tables.arrow_terms import ArrowTerms
from nl2sql_kit.tables.cell_index import TableIndex
from nl2sql_kit.tables.cell_terms import DictionaryTerms, anchors, key_of

WORDS = (
    "Ada ADA cities City boxes movie Twelve 12 1,200 3.50 Müller o'neil a_b 北京 ß SS the Brightwell - class".split()
)
TEXTS = st.lists(
    st.sampled_from(WORDS) | st.text(max_size=3) | st.from_regex("[a-z]{1,4}[seyixzh]{1,3}", fullmatch=True), max_size=3
).map(" ".join)
DATES = st.sampled_from(
    ["2020-05-02", "2020-05-02 00:00:00", "2021-06-03T09:30:00", "2021-06-03T09:30:00.5Z", "1 May 2020", "2020-02-30"]
)


def both(columns):
    table = read_table(pandas.DataFrame(columns, dtype=object))
    return table, replace(table, rows=list(table.rows))


@given(st.lists(st.tuples(st.none() | TEXTS, st.none() | st.integers(-3, 3) | st.just(0.5), st.none() | DATES)))
def test_columns_agree(rows):
    table, plain = both([("word", 1, "2020-01-01"), *rows])
    for ours, theirs in zip(table.columns, plain.columns, strict=True):
        assert type(ours) is not type(theirs)
        for name in ("kind", "distinct", "stored", "numbers", "spellings", "has_times", "holds_times", "date_order"):
            assert getattr(ours, name) == getattr(theirs, name), name
        for name in ("codes", "filled", *(["comparable"] if ours.kind != "text" else [])):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
        assert [ours.holds_number(number) for number in (0.5, 2)] == [theirs.holds_number(each) for each in (0.5, 2)]


def test_rows_act_as_a_list():
    table, _ = both({"a": ["x", None, "z"], "b": [1, 2.5, None]})
    rows = [("x", 1), (None, 2.5), ("z", None)]
    assert (table.rows[-1], table.rows[::2], table.to_json()["rows"], repr(table.rows)) == (
        rows[-1],
        rows[::2],
        rows,
        repr(rows),
    )
    assert Random(0).choice(table.rows) in rows
    with pytest.raises(IndexError):
        table.rows[3]


def test_many_distinct_cells_act_as_a_list(monkeypatch):
    monkeypatch.setattr(arrow_column, "_MOST_CELLS_LISTED", 1)
    cells = both({"a": [1, 2.5, None, 1]})[0].columns[0].distinct
    assert (
        repr((len(cells), cells[0], cells[-1], cells[:2], list(reversed(cells))))
        == "(3, 1, None, [1, 2.5], [None, 2.5, 1])"
    )


@given(st.lists(st.tuples(TEXTS, TEXTS)))
def test_terms_agree(rows):
    table, plain = both([("word", "x" * 401), *rows])
    ours = ArrowTerms({at: column for at, column in enumerate(table.columns) if column.kind != "number"})
    theirs = DictionaryTerms(plain.columns)
    for key in {"", "absent", *(key_of(cell) for row in rows for cell in row)}:
        assert list(ours.cells(key)) == list(theirs.cells(key))
        for term in key.split():
            assert (ours.count(term), list(ours.holders(term))) == (theirs.count(term), list(theirs.holders(term)))
            for anchor in anchors(term) if len(term) > 1 else ():
                assert list(ours.anchored(anchor)) == list(dict.fromkeys(theirs.anchored(anchor)))


def test_a_word_that_is_common_in_one_column_does_not_hide_another(monkeypatch):
    monkeypatch.setattr(cell_index, "_LARGE_TABLE", 100)
    contacts = [f"P{number}x Muller" for number in range(300)]
    table, plain = both({"Contact": contacts, "Customer": ["Oak Ltd"] * 299 + ["Muller AG"]})
    ours, theirs = TableIndex(table), TableIndex(plain)
    assert ours.cells_like("Muller", 1) == theirs.cells_like("Muller", 1) == ["Muller AG"]
    assert ours.matches("Is p7x Mullre at oak?") == theirs.matches("Is p7x Mullre at oak?") != []
