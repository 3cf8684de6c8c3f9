import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit import Engine, QueryError, Table, UserError
from nl2sql_kit.data.questions import read_questions
from nl2sql_kit.sql.engine import save_tables
from nl2sql_kit.sql.official import OfficialEngine
from nl2sql_kit.tables.readers.databases import TableSource
from nl2sql_kit.text.numbers import parse_number
from support import HOSTILE, PLAYERS, ROOT, query, read_lines

CROWDS = Table("crowds", ["Crowd"], ["real"], [["1,100"], [4000], [""]])


def test_official_engine_reproduces_every_dev_answer(wikisql):
    examples = read_questions(wikisql / "dev.jsonl", TableSource(wikisql / "dev.tables.jsonl"), labelled=True)
    assert [OfficialEngine(each.table).execute(each.gold) for each in examples] == read_lines(
        wikisql / "dev.answers.jsonl"
    )


@pytest.mark.parametrize(
    ("table", "parts", "official", "exact"),
    [
        (PLAYERS, (0, 0, [[2, 1, 5], [2, 2, 15]]), [], ["Ada Vale", "Bo Lind"]),
        (PLAYERS, (0, 0, [[2, 0, "-3 pts"]]), [], ["Cy Marsh Jr."]),
        (PLAYERS, (0, 0, [[3, 0, "1,200 fans"]]), [], ["Ada Vale"]),
        (CROWDS, (0, 1), ["1,100"], [4000]),
        (CROWDS, (0, 3), [3], [2]),
        (PLAYERS, (0, 0, [[1, 0, " RED  foxes"]]), [], ["Ada Vale", "Cy Marsh Jr."]),
        (PLAYERS, (0, 0, [[4, 1, "9"]]), [], ["Bo Lind", "Dee Ōta"]),
        (PLAYERS, (2, 4, [[1, 0, "Red Foxes"]]), [9.0], [9]),
        (PLAYERS, (0, 0, [[5, 0, "3 May 2011"]]), ["ada vale", "cy marsh jr."], ["Ada Vale", "Cy Marsh Jr."]),
        (PLAYERS, (1, 0, [[0, 0, "DEE ŌTA"]]), ["elm , north"], ["Elm , North"]),
    ],
)
def test_the_two_sets_of_rules(table, parts, official, exact):
    assert OfficialEngine(table).execute(query(*parts)) == official
    assert Engine(table).execute(query(*parts)) == exact


def test_numbers_ignore_the_locale():
    # In a process of its own, since Babel reads the locale once, when it is imported.
    program = """
from babel.numbers import parse_decimal
from nl2sql_kit import Engine
from nl2sql_kit.sql.official import OfficialEngine
from support import PLAYERS, query
asked = query(0, 0, [[3, 0, "18,797"]])
print(parse_decimal("18,797"), [kind(PLAYERS).execute(asked) for kind in (Engine, OfficialEngine)])
"""
    german = os.environ | dict.fromkeys(("LC_ALL", "LC_NUMERIC", "LANG", "LANGUAGE"), "de_DE.UTF-8")
    printed = subprocess.check_output([sys.executable, "-c", program], env=german, cwd=ROOT / "tests", text=True)
    assert printed.strip() == "18.797 [['Bo Lind'], ['bo lind']]"


@pytest.mark.parametrize("kind", [Engine, OfficialEngine])
def test_an_engine_can_be_used_twice(kind):
    engine = kind(PLAYERS)
    assert [engine.execute(query(2, 1)) for _ in range(2)] == [[20.0], [20.0]]


@pytest.mark.parametrize(
    ("condition", "dates"),
    [
        ([5, 1, "May 3, 2011"], ["9 June 2012", "1 July 2013"]),
        ([5, 0, "2012"], ["9 June 2012"]),
        ([5, 5, "June 2012"], ["3 May 2011", "9 June 2012", "3 May 2011"]),
        ([5, 1, "2012"], ["1 July 2013"]),
        ([5, 0, "2013-Q3"], ["1 July 2013"]),
        ([5, 2, "second half of 2012"], ["3 May 2011", "9 June 2012", "3 May 2011"]),
        ([5, 6, "2011-05-03"], ["9 June 2012", "1 July 2013"]),
    ],
)
def test_dates_compare_as_dates_and_keep_their_spelling(condition, dates):
    assert Engine(PLAYERS).execute(query(5, 0, [condition])) == dates


def test_a_day_covers_its_times():
    table = Table("log", ["At"], ["text"], [["2024-01-02 09:30"], ["2024-01-03 00:00"]])
    assert Engine(table).execute(query(0, 0, [[0, 0, "2 January 2024"]])) == ["2024-01-02 09:30"]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ((0, 0, [[2, 2, "abc"]]), "not a number"),
        ((0, 5), "holds text"),
        ((5, 4), "no sum or average"),
        ((9,), "out of range"),
        ((0, 0, [[5, 1, "03/04/2012"]]), "day or the month first"),
    ],
)
def test_senseless_queries_are_refused(parts, message):
    with pytest.raises(QueryError, match=message):
        Engine(PLAYERS).execute(query(*parts))


def test_a_broken_database_is_not_a_bad_query():
    engine = Engine(PLAYERS)
    engine.database.close()
    with pytest.raises(UserError, match="cannot be used") as raised:
        engine.execute(query(0))
    assert not isinstance(raised.value, QueryError)


@pytest.mark.parametrize(
    ("table", "parts", "answer"),
    [
        (PLAYERS, (4, 0, [[1, 0, "red foxes"]]), ["7", "9"]),
        (HOSTILE, (3, 0, [[2, 0, "o'neil'; --"]]), ["=1+1"]),
        (HOSTILE, (1, 0, [[0, 0, "\x1b[31mred [bold]"]]), [7]),
        (Table("sqlite_x", ["a", "A", ""], ["text"] * 3, [["1", "2", "3"]]), (1, 0, [[2, 0, "3"]]), ["2"]),
    ],
)
def test_printed_sql_runs_on_the_saved_file(table, parts, answer, tmp_path):
    engine = Engine(table)
    save_tables([table], tmp_path / "saved.db")
    sql = engine.sql(query(*parts))
    assert sql.isprintable()
    with closing(sqlite3.connect(tmp_path / "saved.db")) as database:
        assert [cell for (cell,) in database.execute(sql)] == answer


TEXTS = st.one_of(st.sampled_from(["a", "A ", "ß", "SS", "", "it's"]), st.text(max_size=4))
NUMBERS = st.integers(-3, 3)
DATES = st.sampled_from(["1 May 2020", "2020-05-02", "June 3, 2021"])
CONDITIONS = st.one_of(
    st.tuples(st.just(1), st.sampled_from([0, 6]), TEXTS),
    st.tuples(st.just(2), st.sampled_from([0, 1, 2, 4, 5, 6]), NUMBERS),
    st.tuples(st.just(3), st.sampled_from([0, 1, 2, 4, 5, 6]), DATES | st.just("2020")),
)


@given(st.lists(st.tuples(st.none() | TEXTS, st.none() | NUMBERS, st.none() | DATES)), st.lists(CONDITIONS, max_size=3))
def test_row_masks_agree_with_sqlite(rows, conditions):
    rows = [[index, *row] for index, row in enumerate([("a", 1, "1 May 2020"), *rows])]
    engine, asked = Engine(Table("t", list("itnd"), ["real", "text", "real", "text"], rows)), query(0, 0, conditions)
    assert engine.execute(asked) == engine.rows(asked.conditions).nonzero()[0].tolist()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("−3", -3),
        ("$1,200.50", 1200.5),
        ("-$5", -5),
        ("1,5", 1.5),
        ("12%", 12),
        ("twenty-one", 21),
        ("2nd", 2),
        ("3-1", None),
        ("abc", None),
    ],
)
def test_number_spellings(text, number):
    assert parse_number(text) == number
