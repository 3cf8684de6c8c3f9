import csv
import gzip
import json
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas
import pyarrow as pa
import pyarrow.parquet
import pytest

from nl2sql_kit import UserError, read_table
from nl2sql_kit.system import files
from nl2sql_kit.tables.readers import limits
from nl2sql_kit.tables.readers.databases import open_database
from support import COMMAND, query


def save_sheet(path, rows, **formats):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cell, pattern in formats.items():
        workbook.active[cell].number_format = pattern
    workbook.save(path)
    return path


def edit_sheet(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old in members["xl/worksheets/sheet1.xml"]
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data.replace(old, new))


def test_formats_belong_to_cells(tmp_path):
    rows = [["Metric", "Value"], *[["Revenue", 1200]] * 150, ["Margin", 0.07]]
    table = read_table(save_sheet(tmp_path / "t.xlsx", rows, B152="0%", XFD1="0.0"))
    assert (table.rows[0], table.rows[-1]) == (("Revenue", 1200), ("Margin", 7))
    assert "mixes percentages" in table.notes[0]


def test_a_sheets_numbers_and_errors_read_as_it_shows_them(tmp_path):
    table = read_table(save_sheet(tmp_path / "t.xlsx", [["a", "b"], ["x", 19.99 * 5], ["y", "#DIV/0!"]]))
    assert table.rows == [("x", 99.95), ("y", None)]
    assert '"#DIV/0!"' in table.notes[0]


def test_formulas_need_a_stored_value(tmp_path):
    path = save_sheet(tmp_path / "t.xlsx", [["a", "b", "c"], ["x", 1, "=B2*2"]])
    with pytest.raises(UserError, match="cell C2: its formula has no stored value"):
        read_table(path)
    assert read_table(path, cell_range="A:B").rows == [("x", 1)]
    edit_sheet(path, b"<v></v>", b"<v>0</v>")
    with pytest.raises(UserError, match="no stored value"):
        read_table(path)
    edit_sheet(path, b"<v>0</v>", b"<v>2</v>")
    assert read_table(path).rows == [("x", 1, 2)]


def test_a_workbook_with_the_wrong_ending(tmp_path):
    assert read_table(save_sheet(tmp_path / "t.xls", [["a"], [0.5]], A2="0%")).rows == [(50,)]


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    path = save_sheet(tmp_path / "t.xlsx", [["a"], [1, 2]])
    edit_sheet(path, b'r="B2"', b'r="XFD2"')
    with pytest.raises(UserError, match="limit of 1,000 columns"):
        read_table(path)


def test_typed_numbers_read_as_their_source_shows_them(tmp_path):
    ids = [Decimal("1234567890123456789"), Decimal("1234567890123456788")]
    frame = pandas.DataFrame({"price": np.float32([19.99, 1.234]), "id": ids, "cost": [Decimal("1.200"), None]})
    frame["at"] = pandas.to_datetime([datetime(2024, 3, 1, 23, 30), datetime(2024, 3, 2)]).tz_localize("Asia/Tokyo")
    frame["big"] = [2**60, 2**60 + 1]
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert read_table(source).rows == [
            (19.99, "1234567890123456789", 1.2, "2024-03-01 23:30:00", str(2**60)),
            (1.234, "1234567890123456788", None, "2024-03-02", str(2**60 + 1)),
        ]


@pytest.mark.parametrize(
    ("index", "header", "first"),
    [
        ([2021, 2023], ["Year", "v"], (2021, 1)),
        (range(2021, 2023), ["Year", "v"], (2021, 1)),
        (["Ada", "Bo"], ["index", "v"], ("Ada", 1)),
        (pandas.RangeIndex(2, name="No"), ["No", "v"], (0, 1)),
        ([7, 3], ["v"], (1,)),
        (None, ["v"], (1,)),
    ],
)
def test_an_index_is_a_column_unless_it_numbers_the_rows(tmp_path, index, header, first):
    frame = pandas.DataFrame({"v": [1, 2]}, index=index)
    frame.to_parquet(tmp_path / "t.parquet")
    for table in (read_table(frame), read_table(tmp_path / "t.parquet")):
        assert (table.header, table.rows[0]) == (header, first)


def test_levels_of_columns_are_joined(tmp_path):
    frame = pandas.DataFrame([[1, 2]], columns=pandas.MultiIndex.from_tuples([("Sales", 2023), ("Sales", 2024)]))
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_table(frame).header == read_table(tmp_path / "t.parquet").header == ["Sales 2023", "Sales 2024"]


def test_a_folder_of_parquet_parts(tmp_path):
    with pytest.raises(UserError, match="no Parquet files"):
        read_table(tmp_path)
    frame = pandas.DataFrame({"name": ["Ada", "Bo"], "city": ["New York", "Rome"]})
    frame.to_parquet(tmp_path / "people", partition_cols=["city"])
    table = read_table(tmp_path / "people")
    assert (table.id, table.rows) == ("people", [("Ada", "New York"), ("Bo", "Rome")])
    assert list(open_database(tmp_path / "people").tables) == ["people"]
    pandas.DataFrame({"other": [1]}).to_parquet(tmp_path / "people" / "other.parquet")
    with pytest.raises(UserError, match="not one table"):
        read_table(tmp_path / "people")


@pytest.mark.parametrize("cell", ["x" * 5000, ["x" * 5000]], ids=["text", "list"])
def test_parquet_is_measured_before_it_is_unpacked(tmp_path, monkeypatch, cell):
    pyarrow.parquet.write_table(pa.table({"a": [cell] * 300}), tmp_path / "t.parquet")
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    with pytest.raises(UserError, match="unpacked, is over the limit"):
        read_table(tmp_path / "t.parquet")


def test_a_text_file_is_refused_before_its_end_is_read(read, monkeypatch):
    monkeypatch.setattr(files, "_PIECE", 100)
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    with pytest.raises(UserError, match="limit of 100 cells"):
        read(b"a,b\n" + b"1,2\n" * 200 + b"\xff")
    assert len(read("a,b\n" + '1,"x\n\n\n\ny"\n' * 40).rows) == 40


def test_sqlite_cells_of_mixed_types(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database, database:
        database.execute("CREATE TABLE t (a, b, c, d)")
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", [(1, 1.234, "x", None), (2.5, "n/a", 3, None)])
    assert read_table(tmp_path / "t.db").rows == [(1, 1.234, "x", None), (2.5, None, "3", None)]
    with pytest.raises(UserError, match="are for workbooks and text files"):
        read_table(tmp_path / "t.db", header_row=2)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "cp850", "mac_roman", "utf-32", "utf-16-le"])
def test_any_encoding_that_python_knows(read, encoding):
    assert read("Name\nMüller\n".encode(encoding), encoding=encoding).rows == [("Müller",)]


@pytest.mark.parametrize("encoding", ["klingon", "zip", "rot13"])
def test_no_other_encoding(read, encoding):
    with pytest.raises(UserError, match="there is no encoding"):
        read("a\n", encoding=encoding)


def test_compressed_text_and_json_records(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n1,x\n2,\n"))
    (tmp_path / "t.json").write_text('[{"a": 1, "b": "x"}, {"a": 2}]')
    (tmp_path / "t.jsonl").write_text('{"a": 1, "b": "x"}\n{"a": 2}\n')
    for table in map(read_table, tmp_path.iterdir()):
        assert (table.id, table.header, table.rows) == ("t", ["a", "b"], [(1, "x"), (2, None)])


def test_quotes_inside_cells_are_kept(read):
    assert read('Title\tYear\n"Heroes" (live)\t1977\n12" Low\t1977\n').rows == [
        ('"Heroes" (live)', 1977),
        ('12" Low', 1977),
    ]
    assert read('a, b\n1, "x, ""y"""\n').rows == [(1, 'x, "y"')]


def test_rows_of_other_lengths_keep_their_places(read):
    assert read('Title\na,b,c\n1,"x\ny",2\n3,"z\nw"\n\n4,v,5,\n').rows == [
        (1, "x\ny", 2),
        (3, "z\nw", None),
        (4, "v", 5),
    ]


def test_a_long_cell_changes_no_setting_of_the_process(read):
    before = csv.field_size_limit()
    assert len(read("Title; or so\na,b\n1," + "x" * 10_000_000 + "\n2,y\n").rows[0][1]) == 10_000_000
    assert csv.field_size_limit() == before


def test_inspect_shows_how_a_file_was_read(cli, tmp_path):
    (tmp_path / "t.csv").write_text("Staff\nName,Pay,Joined\nAda,$5,3 May 2011\nBo,--,9 June 2012\n")
    report = cli("inspect", tmp_path / "t.csv", "--json").json
    assert (report["rows"], len(report["table_notes"])) == (2, 2)
    assert report["columns"][1:] == [
        {"name": "Pay", "type": "number", "empty": 1, "values": [5]},
        {"name": "Joined", "type": "date", "empty": 0, "values": ["2011-05-03", "2012-06-09"]},
    ]
    assert "Ada | Bo" in cli("inspect", tmp_path / "t.csv").ok().out
    options = ["--header-row", "2", "--range", "B4:C", "--text", "Pay"]
    assert cli("inspect", tmp_path / "t.csv", *options, "--json").json["columns"][0]["values"] == ["--"]


def test_execute_gives_the_notes_as_json(cli, tmp_path):
    (tmp_path / "t.csv").write_text("Item,Sales\nA,10\nB,20\nTotal,30\n")
    result = cli("execute", tmp_path / "t.csv", json.dumps(query(1, 4).to_json()), "--json").json
    assert result["answer"] == [30] and "Row 4" in result["table_notes"][0]


def test_redirected_sql_keeps_its_text_under_any_code_page(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("Name\nŌta\n", encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    asked = json.dumps(query(0, 0, [[0, 0, "ōta"]]).to_json())
    printed = subprocess.run([*COMMAND, "execute", tmp_path / "t.csv", asked], capture_output=True, check=True)
    assert "= 'Ōta'" in printed.stdout.decode()
