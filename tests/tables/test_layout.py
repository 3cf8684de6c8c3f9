import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit import UserError, read_table

SALES = "Item,Sales\nA,10\nB,20\n"
TWO_FIGURES = "Ada,1,20\nBo,2,30\nCy,4,70\n"


@pytest.mark.parametrize(
    ("content", "total"),
    [
        (
            "Region,Item,Sales\nNorth,A,10\nNorth,B,20\nNorth Total,,30\nSouth,A,5\nSouth Total,,5\nGrand Total,,35\n",
            35,
        ),
        ("Item,Sales\nA,10 USD\nB,20 USD\nTotal,30 USD\n", 30),
        ("Item,Sales\nTotal,30\nA,10\nB,20\n", 30),
        (SALES + "Total,30\nAverage,15\n", 30),
        (SALES + "\nSumme:,30\n", 30),
        (SALES + "Total Wine,7\nTotal,37\n", 37),
        (SALES + "C,5\n,35\n", 35),
        ("Item,Sales\nA,100\nB,200\nTotal,301\n", 300),
        ("Year,Sales\n2023,10\n2024,20\nTotal,30\n", 30),
        ("Area,Size,People\nWorld,100,65\nA,10,5\nB,20,10\nC,30,20\nD,40,30\n", 65),
    ],
)
def test_rows_that_add_up_are_left_out_with_a_note(read, content, total):
    table = read(content)
    assert sum(row[-1] for row in table.rows) == total
    assert "totals of other rows" in table.notes[0]
    assert sum(row[-1] for row in read(content, totals="keep").rows) > total


@pytest.mark.parametrize(
    "content",
    [
        "Company,Revenue\nShell,380\nBP,240\nTotal,260\n",
        "Name,a,b\nA,1,10\nB,2,20\nC,3,30\n",
        "Shop,Staff\nAldi,5\nTotal Wine,5\n",
        "Round,Track,Team,Car\n1,Spa,Oak,X\n2,Imola,Elm,Y\n3,Monza,Sport Total,Z\n",
        "Nation,Gold,Silver\nA,3,3\nB,1,1\nC,1,1\nD,1,0\nE,0,1\n",
    ],
)
def test_data_that_only_looks_like_a_total_is_kept(read, content):
    assert len(read(content).rows) == content.count("\n") - 1


def test_a_total_that_does_not_add_up_is_asked_about(read):
    with pytest.raises(UserError, match=r"row 4: .*--totals drop"):
        read(SALES + "Total,45\n")
    assert [len(read(SALES + "Total,45\n", totals=choice).rows) for choice in ("drop", "keep")] == [2, 3]


@pytest.mark.parametrize(
    ("content", "header", "height"),
    [
        ("Name,2023,,2024,\n,Q1,Q2,Q1,Q2\nAda,1,2,3,4\nBo,5,6,7,8\n", "Name|2023 Q1|2023 Q2|2024 Q1|2024 Q2", 2),
        ("Name,Sales,,Cost,\n,2023,2024,2023,2024\nAda,1,2,3,4\n", "Name|Sales 2023|Sales 2024|Cost 2023|Cost 2024", 1),
        ("Title\n\nName,Men,Men\nName,Young,Old\n" + TWO_FIGURES, "Name|Men Young|Men Old", 3),
        ("# exported, by tool, v2\nName,Score,City\nAda,1,Leeds\nBo,2,Rome\n", "Name|Score|City", 2),
        ("# of goals,Name\n1,Ada\n2,Bo\n", "# of goals|Name", 2),
        ("Name\nVale, Ada\nLind, Bo\n", "Name", 2),
        ("Name\nAda\x1fVale\nBo; Lind\nCy\n", "Name", 3),
        ("Name,a\r\r\nA,1\r\r\nB,2\r\r\nC,absent\r\r\nD,3\r\r\n", "Name|a", 4),
        ("Amount\n1,200\n2,500\n", "Amount", 2),
        ("Name,Mass,Length\n,kg,cm\nAda,,20\nBo,2,\nCy,4,70\n", "Name|Mass|Length", 3),
        ("Back,Data 1\nKey,RNG\nDate,Price\n2024-01-15,3\n2024-02-15,2\n2024-03-15,1\n", "Date|Price", 3),
        ("Name,a,b\nDi,absent,absent\n" + TWO_FIGURES, "Name|a|b", 4),
        ("Name,,b\n" + TWO_FIGURES, "Name||b", 3),
        ("Name,a,b\n" + TWO_FIGURES + "Source: the ledger\n", "Name|a|b", 3),
        ("Name,a,b\n" + TWO_FIGURES + "\nSource,the ledger\n", "Name|a|b", 3),
        ("Name,a,b\n" + TWO_FIGURES + "\nName,a,b\n" + TWO_FIGURES, "Name|a|b", 6),
    ],
)
def test_the_header_is_found(read, content, header, height):
    table = read(content)
    assert ("|".join(table.header), len(table.rows)) == (header, height)


def test_rows_of_metadata_are_asked_about(read):
    content = "Name,Q1,Q2\nYour name,How old are you?,How tall are you?\n" + TWO_FIGURES
    with pytest.raises(UserError, match=r"rows 1 to 2 .*--header-row 1 --range 3:"):
        read(content)
    table = read(content, header_row=1, cell_range="3:")
    assert (table.header, table.types, len(table.rows)) == (["Name", "Q1", "Q2"], ["text", "real", "real"], 3)
    assert read(content, header_row=2).header[0] == "Your name"
    assert read(content, header_row="1-2").header[1] == "Q1 How old are you?"


def test_two_tables_are_asked_about(read):
    content = SALES + "\nCity,Pop\nLeeds,800\n"
    with pytest.raises(UserError, match=r"row 5: another table .*--range 1:3 or --range 5:"):
        read(content)
    assert read(content, cell_range="1:3").rows == [("A", 10), ("B", 20)]
    assert read(content, cell_range="B5:B").rows == [(800,)]
    with pytest.raises(UserError, match="as one with --range 1:5"):
        read(SALES + "\nC,unknown\n")
    assert len(read(SALES + "\nC,unknown\n", cell_range="1:5").rows) == 3


def test_a_file_with_no_header(read):
    assert "--header-row 0" in read(TWO_FIGURES).notes[0]
    table = read(TWO_FIGURES, header_row=0)
    assert (table.columns[0].name, len(table.rows), table.notes) == ("Column 1", 3, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cell_range": "B3"}, "not a range"),
        ({"cell_range": "3:1"}, "not a range"),
        ({"cell_range": "F1:G"}, "is empty"),
        ({"header_row": "top"}, "not a row"),
        ({"header_row": 9}, "row 9 is empty"),
        ({"totals": "sum"}, "keep or drop"),
        ({"first_year": 55}, "must be a year"),
        ({"text_columns": ["Sale"]}, 'Closest match: "Sales"'),
    ],
)
def test_bad_options_are_named(read, options, message):
    with pytest.raises(UserError, match=message):
        read(SALES, **options)


CELLS = st.sampled_from(
    ["", "", "a", "b c", "Total", "Mean", "1", "2", "3", "1,5", "2024", "-", "(kg)", "# x", '"', "1/2/03"]
)


@given(st.lists(st.lists(CELLS, max_size=4), max_size=8), st.sampled_from(",;\t"))
def test_any_grid_is_read_or_refused_for_a_reason(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "grid.csv"
    path.write_text("\n".join(map(delimiter.join, rows)))
    try:
        table = read_table(path)
    except UserError as error:
        assert "cannot be read as" not in str(error)
    else:
        assert len(table.rows) <= len(rows) and all(len(row) == len(table.header) for row in table.rows)


def test_files_from_publishers(reference_data):
    folder = reference_data / "real_files"
    gas = read_table(folder / "eia_natural-gas-monthly.xls", "Data 1")
    assert (gas.header[0], gas.types, len(gas.rows)) == ("Date", ["text", "real"], 355)
    assert read_table(folder / "masculinity-survey.csv").header[3:5] == ["Age 18 - 34", "Age 35 - 64"]
    assert read_table(folder / "librarians-by-msa.csv").types[2:] == ["real"] * 4
    assert len(read_table(folder / "ahca_polls.csv", encoding="latin-1").rows) == 15
