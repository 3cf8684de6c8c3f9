import csv
import io
import json
import sqlite3
from contextlib import closing
from datetime import date

import odf.table
import odf.text
import openpyxl
import pandas
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from odf.opendocument import OpenDocumentSpreadsheet

from nl2sql_kit import Engine, QueryError, UserError, read_table
from nl2sql_kit.tables.readers import limits
from support import PLAYERS, PLAYERS_CSV, query, write_lines

CLEAN = "Code,Name,Amount\n00712,Müller AG,1200.5\n00713,Oka,-3\n"
ROWS = [("00712", "Müller AG", 1200.5), ("00713", "Oka", -3)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "|"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Code;Name;Amount\n00712;Müller AG;1.200,50 €\n00713;Oka;-3,00 €\n",
        "sep=;\nCode;Name;Amount\n00712;Müller AG;1 200,5\n00713;Oka;−3\n",
        'Code,Name,Amount\n00712,Müller AG,"$1,200.50"\n00713,Oka,($3.00)\n',
        "Sales report\n" + CLEAN,
        CLEAN.replace("Amount\n", "Amount\n,,(kg)\n"),
        CLEAN.replace("1200", "１２００"),
        "Sales report,,\nExported:,2024-01-02,\n,,\n" + CLEAN,
        CLEAN + "Total,,1197.5\n\nSource: the ledger\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    table = read(content)
    assert (table.header, table.types, table.rows) == (["Code", "Name", "Amount"], ["text", "text", "real"], ROWS)


def test_types_come_from_the_whole_column(read):
    assert read(PLAYERS_CSV).types == ["text", "text", "real", "real", "real", "text"]
    assert Engine(read(PLAYERS_CSV)).execute(query(2, 2)) == [-3.0]
    table = read("a,b,c,d,e\n1,12%,n/a,$1,1234567890123456\nx,3.5%,4,€2,1\n")
    assert (table.types, table.rows[0]) == (
        ["text", "real", "real", "text", "text"],
        ("1", 12, None, "$1", "1234567890123456"),
    )


def test_day_numbers_under_a_date_header_are_dates(read):
    assert read("Order date,Sales to date ($)\n45306,45306.5\n#REF!,#DIV/0!\n").rows == [
        ("2024-01-15", 45306.5),
        (None, None),
    ]


def test_blank_and_repeated_headers_get_names(read):
    assert [each.name for each in read("Score,,score,Score 2\n1,2,3,4\n").columns] == [
        "Score",
        "Column 2",
        "score 3",
        "Score 2",
    ]
    assert read(",Name\n0,Ada\n").rows == [(0, "Ada")]


def test_one_column_is_not_split(read):
    assert read("Name\nAda Vale\nBo Lind\n").rows == [("Ada Vale",), ("Bo Lind",)]


def test_ambiguous_numbers_need_a_choice(read):
    with pytest.raises(UserError, match=r'column "b": "1.234" is ambiguous.*--decimal'):
        read("a;b\nx;1.234\n")
    assert read("a;b\nx;1.234\n", decimal="comma").rows == [("x", 1234)]
    assert read("a;b\n2,5;1.234\n").rows == [(2.5, 1234)]


def test_ambiguous_dates_need_a_choice(read):
    content, later = "When\n01/02/2024\n03/01/2024\n", query(0, 0, [[0, 1, "2024-01-15"]])
    with pytest.raises(QueryError, match=r"ambiguous.*--dates"):
        Engine(read(content)).execute(later)
    assert Engine(read(content, dates="day-first")).execute(later) == ["01/02/2024"]
    assert Engine(read(content, dates="month-first")).execute(later) == ["03/01/2024"]
    assert Engine(read(content + "01/13/2024\n")).execute(later) == ["03/01/2024"]


def test_another_encoding_is_named_not_guessed(read):
    with pytest.raises(UserError, match=r"line 2.*--encoding"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="windows-1252").rows == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN + '1,"open,2\n', "line 4: a quotation mark"),
        (CLEAN * 20 + "1,2,3,4\n", "row 61: it has 4 cells"),
        (b"a\0b", "not a text table"),
    ],
)
def test_broken_files_are_refused(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_limits(read, monkeypatch):
    with pytest.raises(UserError, match="limit of 1,000 columns"):
        read(",".join(f"c{index}" for index in range(1001)))
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(UserError, match="limit of 3 rows"):
        read("a,b\n" + "1,2\n" * 4)


def test_every_source_gives_the_same_table_and_stays_unchanged(tmp_path):
    frame = pandas.DataFrame(ROWS, columns=["Code", "Name", "Amount"])
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    with closing(sqlite3.connect(tmp_path / "a #?.db")) as database:
        frame.to_sql('my "table"', database, index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for source in (frame, frame.set_index("Code"), *before):
        assert (read_table(source).types, read_table(source).rows) == (["text", "text", "real"], ROWS)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_reading_options_reach_the_command(cli, tmp_path):
    (tmp_path / "t.csv").write_text("Name;Amount\nMüller;1.200\n", encoding="windows-1252")
    command = ["execute", tmp_path / "t.csv", json.dumps(query(1, 0, [[0, 0, "müller"]]).to_json()), "--json"]
    cli(*command).fails_with("--encoding")
    command += ["--encoding", "windows-1252"]
    cli(*command).fails_with("--decimal")
    assert [cli(*command, "--decimal", mark).json["answer"] for mark in ("comma", "point")] == [[1200], [1.2]]


def test_a_sheet_reads_as_it_is_shown(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Code", "Share", "Day"])
    workbook.active.append([712, 0.125, date(2024, 3, 1)])
    workbook.active["A2"].number_format, workbook.active["B2"].number_format = "00000", "0.0%"
    workbook.active.append([713, 0.5])
    workbook.active["A3"].number_format, workbook.active["B3"].number_format = "00000", "0.0%"
    workbook.active.merge_cells("C2:C3")
    workbook.create_sheet("Other").append(["x"])
    workbook.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", "Sheet").rows == [("00712", 12.5, "2024-03-01"), ("00713", 50, "2024-03-01")]
    with pytest.raises(UserError, match="Tables: Sheet, Other"):
        read_table(tmp_path / "t.xlsx")


SQUAD = [["Team", "Player", "Joined"], ["Foxes", "Ada", date(2024, 3, 1)], [None, "Bo", None], [None, "Cy", None]]


def save_xlsx(path):
    workbook = openpyxl.Workbook()
    workbook.active["B3"].number_format = "0.0%"
    sheet = workbook.create_sheet("Squad")
    for row in [[], [], *([None, None, *row] for row in SQUAD)]:
        sheet.append(row)
    sheet.merge_cells("C4:C5")
    workbook.save(path)


def save_xls(path):
    workbook = xlwt.Workbook()
    workbook.add_sheet("Blank")
    sheet = workbook.add_sheet("Squad", cell_overwrite_ok=True)
    sheet.merge(3, 4, 2, 2)
    for top, row in enumerate(SQUAD, start=2):
        for left, cell in enumerate(row, start=2):
            sheet.write(top, left, cell, xlwt.easyxf(num_format_str="yyyy-mm-dd" if isinstance(cell, date) else None))
    workbook.save(path)


def save_ods(path):
    document, sheet = OpenDocumentSpreadsheet(), odf.table.Table(name="Squad")
    margin = odf.table.TableRow(numberrowsrepeated=2)
    margin.addElement(odf.table.TableCell())
    sheet.addElement(margin)
    for cells in SQUAD:
        row = odf.table.TableRow()
        row.addElement(odf.table.TableCell(numbercolumnsrepeated=2))
        for cell in cells:
            held = {"valuetype": "date", "datevalue": cell} if isinstance(cell, date) else {}
            held |= {"valuetype": "string", "stringvalue": cell} if isinstance(cell, str) else {}
            row.addElement(odf.table.TableCell(numberrowsspanned=2 if cell == "Foxes" else 1, **held))
        sheet.addElement(row)
    document.spreadsheet.addElement(odf.table.Table(name="Blank"))
    document.spreadsheet.addElement(sheet)
    document.save(path)


@pytest.mark.parametrize(("name", "save"), [("t.xlsx", save_xlsx), ("t.xls", save_xls), ("t.ods", save_ods)])
def test_a_workbook_with_a_blank_sheet_margins_and_a_merged_cell(tmp_path, name, save):
    save(tmp_path / name)
    table = read_table(tmp_path / name)
    assert (table.id, list(table.header)) == ("Squad", SQUAD[0])
    assert table.rows == [("Foxes", "Ada", "2024-03-01"), ("Foxes", "Bo", None), (None, "Cy", None)]


def test_xls_and_ods_cells_read_as_they_are_shown(tmp_path):
    header, rows = ["Code", "Growth", "Target", "Ratio"], [(712, 0.12, 0.12, 0.12), (13, 1.5, 1.5, 1.5)]
    book, document, table = xlwt.Workbook(), OpenDocumentSpreadsheet(), odf.table.Table(name="Plan")
    sheet, formats = book.add_sheet("Plan"), [xlwt.easyxf(num_format_str=each) for each in ("00000", "0%", "0%", "0.0")]
    table.addElement(names := odf.table.TableRow())
    for column, name in enumerate(header):
        sheet.write(0, column, name)
        names.addElement(odf.table.TableCell(valuetype="string", stringvalue=name))
    for row, cells in enumerate(rows, start=1):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, formats[column])
        table.addElement(line := odf.table.TableRow())
        line.addElement(code := odf.table.TableCell(valuetype="float", value=cells[0]))
        code.addElement(odf.text.P(text=f"{cells[0]:05}"))
        line.addElement(odf.table.TableCell(valuetype="percentage", value=cells[1], numbercolumnsrepeated=2))
        line.addElement(odf.table.TableCell(valuetype="float", value=cells[3]))
    document.spreadsheet.addElement(table)
    book.save(tmp_path / "t.xls")
    document.save(tmp_path / "t.ods")
    for name in ("t.xls", "t.ods"):
        read = read_table(tmp_path / name)
        assert read.rows == [("00712", 12, 12, 0.12), ("00013", 150, 150, 1.5)]
        assert set(read.in_percent) == {"Growth", "Target"}


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.ods", "t.parquet", "t.db"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("not what it claims to be")
    with pytest.raises(UserError, match=f"{name} cannot be read"):
        read_table(tmp_path / name)


@given(
    st.lists(
        st.tuples(st.from_regex(r"[A-Z][a-z ,;\"]{2,8}q", fullmatch=True), st.integers(-(10**9), 10**9)),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, delimiter):
    stream, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    csv.writer(stream, delimiter=delimiter).writerows([("Name", "Count"), *rows])
    path.write_text(stream.getvalue(), newline="")
    assert read_table(path).rows == rows


def test_execute_prints_sql_that_runs_on_the_saved_file(cli, players_csv, tmp_path):
    asked, saved = json.dumps(query(2, 4, [[1, 0, "red foxes"]]).to_json()), tmp_path / "out.db"
    result = cli("execute", players_csv, asked, "--save-db", saved, "--json").json
    with closing(sqlite3.connect(saved)) as database:
        assert database.execute(result["sql"]).fetchall() == [(9,)]
    assert result["answer"] == [9]
    cli("execute", players_csv, asked, "--save-db", players_csv, "--overwrite").fails_with("also an input")


def test_execute_refuses_what_the_language_lacks(cli, players_csv, tmp_path):
    cli("execute", players_csv, '{"sel": [0, 1], "agg": 0, "conds": []}').fails_with("one column")
    cli("execute", players_csv, '{"sel": 0, "agg": 0, "conds": [[2, 3, 12]]}').fails_with("not an SQL operator")
    tables = write_lines(tmp_path / "two.jsonl", [PLAYERS.to_json(), PLAYERS.to_json() | {"id": "other"}])
    cli("execute", tables, json.dumps(query(0).to_json())).fails_with("1-100-1, other", "--table")
    assert (
        cli("execute", tables, json.dumps(query(2, 1, [[0, 0, "x"]]).to_json()), "--table", "other", "--json").json[
            "answer"
        ]
        == []
    )
