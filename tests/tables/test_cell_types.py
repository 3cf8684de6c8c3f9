import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit import Engine, Operator, Table, UserError, read_table
from nl2sql_kit.grounding.values import Grounder
from nl2sql_kit.text import Span
from nl2sql_kit.text.numbers import parse_number
from support import query


def column_file(*cells, header="v"):
    return f"id,{header}\n" + "".join(f'r{at},"{cell}"\n' for at, cell in enumerate(cells))


def cells_of(table):
    return [row[1] for row in table.rows]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([" $ -   ", " $ 2.50 ", " $ (4.00)"], [0, 2.5, -4]),
        (["1e5", "2.5", "-1.5E-3"], [100_000, 2.5, -0.0015]),
        (["1,20,000", "(3)", "7-"], [120_000, -3, -7]),
        (["៤០", "１２"], [40, 12]),
        (["kr. 12,50", "kr.3,25"], [12.5, 3.25]),
        (["1’200.5", ".5", "+3"], [1200.5, 0.5, 3]),
    ],
)
def test_numbers_as_files_spell_them(read, cells, numbers):
    assert cells_of(read(column_file(*cells))) == numbers


@pytest.mark.parametrize("marker", ["--", "\\N", "**", "…", "..", ":", "(D)", "[x]", "n/a"])
def test_marked_cells_are_empty_and_counted(read, marker):
    table = read(column_file(marker, "2.5", marker, "4"))
    assert cells_of(table) == [None, 2.5, None, 4]
    assert table.notes == [f'The column "v" has 2 cells marked "{marker}", read as empty.']


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "8"],
        ["12E3", "5"],
        ["1 234 567 890 123 456", "5"],
        ["1e999", "5"],
        ["+44 20 7946 0000", "5"],
        ["(3", "5"],
    ],
)
def test_codes_stay_text(read, cells):
    assert cells_of(read(column_file(*cells))) == cells


def test_versions_stay_apart(read):
    assert cells_of(read(column_file("1.10", "1.1", "1.9", header="version"))) == ["1.10", "1.1", "1.9"]
    content = column_file("3.10", "3.1", header="Python")
    assert "--text" in read(content).notes[0]
    assert cells_of(read(content, text_columns=["Python"])) == ["3.10", "3.1"]


def test_the_cell_that_makes_numbers_text_is_named(read):
    assert '"about 3"' in read(column_file("1", "about 3", "2")).notes[0]


def test_a_cell_of_spaces_is_text(read):
    cell = "-" + " " * 200_000 + "x"
    assert cells_of(read(f"id,v\na,{cell}\nb,1\nc,2\n")) == [cell, "1", "2"]


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=6),
    st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:,.2f} EUR", "{:.1f}%", "{:e}", "({:,.1f})"]),
)
def test_a_cell_and_a_value_read_alike(tmp_path_factory, cents, form):
    cells, path = [form.format(each / 100) for each in cents], tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text(column_file(*cells))
    assert cells_of(read_table(path, totals="keep")) == [parse_number(cell) for cell in cells]


def test_the_decimal_mark_is_the_files_or_is_asked_for_or_noted(read):
    assert read("Ort\tZahl\tPreis\nUlm\t12.345\t1,5\n").rows == [("Ulm", 12345, 1.5)]
    with pytest.raises(UserError, match="--decimal"):
        read("Ort\tZahl\nUlm\t12.345\n")
    (note,) = read("a,b\n1.234,2.345\n").notes
    assert "--decimal comma" in note


def test_a_value_follows_the_files_decimal_mark(read):
    table = read("Ort;Zahl\nUlm;2,5\nBonn;1.200,5\n")
    for each in (table, Table.from_json(table.to_json() | {"rows": list(map(list, table.rows))}, "")):
        assert Engine(each).execute(query(0, 0, [[1, 1, "1.000"]])) == ["Bonn"]
        assert Grounder("over 1.000", each).ground(1, Operator.GREATER, Span(5, 10)).value == 1000


@pytest.mark.parametrize(
    ("header", "cells", "condition", "rows"),
    [
        ("born", ["25/12/55", "13/01/62", "14/02/80"], [2, "1970"], [0, 1]),
        ("born", ["25/12/55", "13/01/62", "14/02/80"], [0, "25/12/55"], [0]),
        ("given", ["6/17/47", "6/14/75", "5/20/99", "5/20/15"], [2, "2000"], [0, 1, 2]),
        ("expires", ["6/17/26", "6/14/28", "5/20/33"], [1, "2027"], [1, 2]),
        ("month", ["2024-01", "2024-02", "…"], [0, "February 2024"], [1]),
        ("month", ["Dec 2023", "Jan 2024"], [1, "2023"], [1]),
        ("date", ["20240115", "20240203"], [0, "January 2024"], [0]),
        ("at", ["2024-03-01T23:30:00+01:00", "2024-03-02T00:30:00+01:00"], [0, "2 March 2024"], [1]),
        ("at", ["2024-03-01T23:30:00-02:00", "2024-03-02T00:30:00+01:00"], [1, "2024-03-02T01:00:00+01:00"], [0]),
        ("at", ["2024-03-01T10:00:00", "2024-03-02 00:00:00", ""], [0, "2024-03-02"], [1]),
        ("at", ["9:05", "14:30"], [1, "10:00"], [1]),
    ],
)
def test_dates_months_and_instants_compare_as_such(read, header, cells, condition, rows):
    table = read(column_file(*cells, header=header))
    assert Engine(table).execute(query(0, 0, [[1, *condition]])) == [f"r{at}" for at in rows]


def test_the_century_is_noted_and_can_be_stated(read):
    content = column_file("25/12/55", "14/02/80")
    assert "1955 to 1980" in read(content).notes[0]
    table = read(content, first_year=2000)
    assert (table.columns[1].stored, table.notes) == (["2055-12-25", "2080-02-14"], [])


def test_seasons_and_ids_are_not_dates(read):
    assert read(column_file("2009-10", "2010-11")).columns[1].kind == "text"
    assert cells_of(read(column_file("20240115", "20240203", header="order"))) == [20240115, 20240203]


def test_dates_in_files_from_publishers(reference_data):
    speeches = read_table(reference_data / "real_files" / "commencement_speeches.csv")
    assert Engine(speeches).execute(query(3, 3, [[3, 2, "1970"]])) == [38]
    gas = read_table(reference_data / "real_files" / "natural-gas-monthly.csv")
    assert Engine(gas).execute(query(1, 0, [[0, 0, "March 2005"]])) == [6.96]
