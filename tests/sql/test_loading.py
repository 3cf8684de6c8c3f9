import sqlite3
from contextlib import closing

import pytest

from nl2sql_kit import Engine, QueryError, Table
from nl2sql_kit.sql import engine, sandbox
from nl2sql_kit.sql.parsing import parse_sql
from nl2sql_kit.sql.sandbox import Sandbox
from nl2sql_kit.tables.database import Database
from support import query

ROWS = [["Elm", -100.179786, 3, "3 May 2011"], ["Oak", 7.5, None, "9 June 2012"], ["elm", 2, 9, None]]
PLACES = Table("places", ["Name", "Longitude", 'a"b', "Day"], ["text", "real", "real", "text"], ROWS)


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        for module in (engine, sandbox):
            monkeypatch.setattr(module, "LARGE_TABLE", 1)


def test_a_number_that_sqlite_misreads_is_found_and_shown_unchanged(size, tmp_path):
    asked, runner = query(1, 0, [[1, 0, -100.179786]]), Engine(PLACES)
    assert runner.execute(asked) == [-100.179786]
    assert Sandbox(Database.of(PLACES)).run(runner.sql(asked)).rows == [(-100.179786,)]
    engine.save_tables([PLACES], tmp_path / "saved.db")
    with closing(sqlite3.connect(tmp_path / "saved.db")) as database:
        assert len(database.execute(runner.sql(asked)).fetchall()) == 1


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("SELECT COUNT(*) FROM places", [(3,)]),
        ("SELECT * FROM places WHERE Day IS NULL", [("elm", 2, 9, None)]),
        ("SELECT Name FROM places WHERE Longitude > (SELECT AVG(Longitude) FROM places)", [("Oak",), ("elm",)]),
        ('SELECT SUM("a""b") FROM places WHERE longitude < 0 OR Name = \'Oak\'', [(3,)]),
        ("SELECT MAX(Longitude) FROM places WHERE Name = 'Ash'", [(None,)]),
    ],
)
def test_a_query_gets_all_the_cells_that_it_needs(size, text, rows):
    database = Database.of(PLACES)
    assert Engine(PLACES).result(parse_sql(text, database).query) == rows
    box = Sandbox(database)
    assert box.run("SELECT Day FROM places LIMIT 1").rows == [("2011-05-03",)]
    with pytest.raises(QueryError, match="no such column"):
        box.run("SELECT Height FROM places")
    assert box.run(text).rows == rows
