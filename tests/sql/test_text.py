"""SQL text: reading it into a `Query`, writing it back, and running anyone's."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit import Engine, Query, QueryError, Table
from nl2sql_kit.sql import sandbox
from nl2sql_kit.sql.equality import same_result
from nl2sql_kit.sql.parsing import parse_sql
from nl2sql_kit.sql.plain_words import in_plain_words
from nl2sql_kit.sql.sandbox import Sandbox
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.readers.databases import open_database

SALES = Table(
    "sales",
    ["Rep", "City", "Amount", "Target", "Day", "Note", "At"],
    ["text", "text", "real", "real", "text", "text", "text"],
    [
        ["Ana", "Oslo", 10, 8, "5 Jan 2024", "50% off", "9:30 am"],
        ["Bo", "Bern", 25, 30, "9 Feb 2024", None, "2:15 pm"],
        ["Ana", "Bern", 40, 40, "1 Feb 2024", "rush_job", "11:00 am"],
        ["Cy", "Cork", 5, None, "3 Mar 2025", "Rush", None],
    ],
)
DATABASE = Database.of(SALES)

SELECTS = ["*", "Rep", "DISTINCT City", "Rep, Amount", "count(*)", "COUNT(DISTINCT Rep)", "max(Amount), avg(Target)"]
GROUPED = [
    "City, sum(Amount) FROM sales {} GROUP BY City",
    "Rep FROM sales {} GROUP BY 1 HAVING count(*) > 1",
    "strftime('%Y-%m', Day) AS m, COUNT(*) AS n FROM sales {} GROUP BY m ORDER BY m DESC LIMIT 2",
    "T1.Rep FROM sales AS T1 {} ORDER BY T1.Amount DESC LIMIT 1",
]
TESTS = [
    "Rep = 'Ana'",
    'City != "Oslo"',
    "Amount BETWEEN 10 AND 25",
    "Day BETWEEN '2024-02-01' AND '2024-02-29'",
    "City IN ('Oslo', 'Cork')",
    "City NOT IN ('Oslo', 'Cork')",
    "Note LIKE '%rush%'",
    "Note NOT LIKE '%off%'",
    "Rep LIKE 'a%'",
    "Note IS NULL",
    "Target IS NOT NULL",
    "Amount >= Target",
    "Amount > (SELECT AVG(Amount) FROM sales)",
    "At > '10:00'",
]


@given(
    st.sampled_from([f"{each} FROM sales {{}}" for each in SELECTS] + GROUPED),
    st.lists(st.sampled_from(TESTS), max_size=2, unique=True),
    st.sampled_from([" AND ", " OR "]),
)
def test_a_parsed_query_gives_its_texts_result(form, tests, joint):
    text = "SELECT " + form.format(f"WHERE {joint.join(tests)}" if tests else "")
    statement, engine = parse_sql(text, DATABASE), Engine(SALES)
    if statement.query is None:
        assert statement.beyond == "a mix of AND and OR"
        return
    query, run = statement.query, Sandbox(DATABASE).run
    assert same_result(run(engine.sql(query)).rows, run(text).rows, ordered=statement.is_ordered)
    assert Query.from_json(json.loads(json.dumps(query.to_json()))) == query
    kept = run(f"SELECT count(*) FROM sales WHERE {joint.join(tests) or 1}").rows
    assert kept == [(engine.rows_kept(query).sum(),)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SELECT a.Rep FROM sales a JOIN sales b", "a join"),
        ("SELECT Rep FROM sales UNION SELECT City FROM sales", "a set operation"),
        ("SELECT Amount - Target FROM sales", "arithmetic or a function"),
        ("SELECT Rep FROM sales WHERE Amount > (SELECT Amount FROM sales WHERE Rep = 'Bo')", "a subquery"),
        ("SELECT Rep FROM sales GROUP BY Rep, City", "grouping by several columns"),
        ("SELECT Rep FROM sales LIMIT 1 OFFSET 1", "an offset or another rare clause"),
        ("SELECT Day FROM sales GROUP BY strftime('%Y', Day)", "arithmetic or a function"),
        ("SELECT sum(Rep) FROM sales", "a value or aggregate that does not suit its column's type"),
        ("SELECT Rep FROM sales FETCH FIRST 1 ROWS ONLY", "a limit that is not a number of rows"),
        ("SELECT FROM sales", "no selected item, or over 6"),
        ("SELECT Rep FROM sales WHERE Amount > 1e", "text that is not one SELECT"),
        ("SELECT T1.Rep FROM sales", "a column that the table lacks"),
        ("DELETE FROM sales", "text that is not one SELECT"),
        ("SELECT " + "(" * 3000, "text that is not one SELECT"),
    ],
)
def test_what_does_not_fit_says_why(text, cause):
    assert (parse_sql(text, DATABASE).query, parse_sql(text, DATABASE).beyond) == (None, cause)


@pytest.mark.parametrize(
    ("text", "answer", "words"),
    [
        (
            "SELECT Rep, Day FROM sales ORDER BY Target LIMIT 1",
            [["Ana", "5 Jan 2024"]],
            "The Rep and the Day, by the Target, lowest first, keeping only the first.",
        ),
        (
            "SELECT City, SUM(Amount) FROM sales WHERE Rep IN ('Ana', 'Bo') AND Day < '2025-01-01' GROUP BY City",
            [["Bern", 65], ["Oslo", 10]],
            'The total Amount for each City, where (Rep is "Ana" or Rep is "Bo") and Day is before 2025-01-01.',
        ),
        ("SELECT max(At) FROM sales", ["2:15 pm"], "The latest At."),
    ],
)
def test_answers_keep_their_spelling_and_are_read_back(text, answer, words):
    query = parse_sql(text, DATABASE).query
    assert (Engine(SALES).answer(query), in_plain_words(query, SALES.columns)) == (answer, words)


@pytest.mark.parametrize(("value", "reps"), [("%", ["Ana"]), ("h_j", ["Ana"]), ("u_h", [])])
def test_a_wildcard_in_a_value_is_text(value, reps):
    assert Engine(SALES).execute(Query.from_json({"sel": 0, "agg": 0, "conds": [[5, 7, value]]})) == reps


@pytest.mark.parametrize("key", ["cond_conn_op", "order_by"])
def test_an_unknown_key_is_an_error(key):
    with pytest.raises(QueryError, match=f'no key "{key}"'):
        Query.from_json({"sel": 0, "agg": 0, "conds": [], key: 1})


@pytest.fixture
def stored(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        database.executescript(
            "CREATE TABLE goods (id, name); CREATE TABLE secrets (id, pin); CREATE TABLE Ärzte (id);"
            "INSERT INTO goods VALUES (1, 'lamp'); INSERT INTO secrets VALUES (1, 1234);"
        )
    return tmp_path / "shop.db"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("DELETE FROM goods", "may only SELECT"),
        ("DROP TABLE goods", "may only SELECT"),
        ("ATTACH '{folder}/other.db' AS other", "may only SELECT"),
        ("VACUUM INTO '{folder}/copy.db'", "may only SELECT"),
        ("PRAGMA user_version = 5", "may only SELECT"),
        ("SELECT pin FROM secrets", "may only SELECT"),
        ("WITH goods AS (SELECT pin FROM secrets) SELECT * FROM goods", "may only SELECT"),
        ("SELECT sql FROM sqlite_master", "may only SELECT"),
        ('SELECT * FROM "Ärzte"', "may only SELECT"),
        ('SELECT count("nmae") FROM goods WHERE name = "lamp"', "no such column: nmae"),
        ("SELECT 1; DELETE FROM goods", "one statement"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n", "ran for over"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n", "too large"),
        ("SELECT zeroblob(2000000000)", "too big"),
        ("SELECT * FROM good", 'Closest match: "goods"'),
    ],
)
def test_other_peoples_sql_only_reads_what_it_is_given(cli, stored, text, cause, monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.3)
    monkeypatch.setattr(sandbox, "MAX_RESULT_CELLS", 100)
    before = stored.read_bytes()
    cli("execute", stored, text.format(folder=stored.parent), "--table", "goods").fails_with(cause)
    assert (list(stored.parent.iterdir()), stored.read_bytes()) == ([stored], before)


def test_execute_takes_a_value_in_double_quotes(cli, stored):
    found = cli("execute", stored, 'SELECT count("name") FROM goods WHERE "name" IN ("lamp")', "--json").json
    assert (found["columns"], found["answer"]) == (['count("name")'], [1])


def test_execute_joins_stored_tables_and_reads_a_csv_by_its_stem(cli, stored, players_csv):
    joined = cli("execute", stored, "SELECT name, pin FROM goods JOIN secrets USING (id)", "--json").json
    assert (joined["columns"], joined["answer"]) == (["name", "pin"], [["lamp", 1234]])
    assert cli("execute", players_csv, 'SELECT sum(Points) / 8 FROM "my-players"', "--json").json["answer"] == [4.5]


@pytest.mark.parametrize(
    ("found", "expected", "ordered", "same"),
    [
        ([(1, "a"), (2, "b")], [("b", 2), ("a", 1)], False, True),
        ([(1, "a"), (2, "b")], [("b", 2), ("a", 1)], True, False),
        ([(1, "a"), (2, "b")], [("a", 2), ("b", 1)], False, False),
        ([(1,), (1,), (2,)], [(1,), (2,), (2,)], False, False),
        ([(0.1 + 0.2,)], [(0.3,)], False, True),
        ([(None,) * 40], [(None,) * 39 + (1,)], False, False),
    ],
)
def test_results_are_compared_in_any_order_of_columns(found, expected, ordered, same):
    assert same_result(found, expected, ordered=ordered) == same


@pytest.mark.parametrize(
    ("column", "bounds"), [("Year", "19{0}0 AND 19{0}9"), ("Day", "'19{0}0-01-01' AND '19{0}9-12-31'")]
)
@pytest.mark.parametrize(
    ("where", "reading", "names"),
    [
        ("{0} NOT BETWEEN {2}", "is not in the 1980s", ["a", "b", "e"]),
        ("{0} BETWEEN {1} OR {0} BETWEEN {2}", "is in the 1960s or", ["a", "c", "d"]),
    ],
)
def test_a_decade_is_one_condition_where_two_would_not_fit(column, bounds, where, reading, names):
    days = ["1965-06-01", "1979-12-31", "1980-01-01", "1989-12-31", "1990-01-01"]
    rows = [[name, int(day[:4]), day] for name, day in zip("abcde", days, strict=True)]
    table = Table("t", ["Name", "Year", "Day"], ["text", "real", "text"], [*rows, ["f", None, None]])
    text = f"SELECT Name FROM t WHERE {where.format(column, bounds.format(6), bounds.format(8))}"
    query = parse_sql(text, Database.of(table)).query
    assert Engine(table).answer(query) == names
    assert reading in in_plain_words(query, table.columns)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT pay FROM staff",
        "SELECT COUNT(*) FROM staff",
        "SELECT * FROM payroll",
        "WITH names AS (SELECT pay FROM staff) SELECT * FROM names",
        "SELECT name FROM names WHERE name IN (SELECT name FROM main.staff WHERE pay > 1)",
        "SELECT sql FROM sqlite_schema",
    ],
)
def test_a_view_gives_away_nothing_that_it_hides(tmp_path, text):
    with closing(sqlite3.connect(tmp_path / "firm.db")) as connection:
        connection.executescript(
            """CREATE TABLE staff (name TEXT, pay REAL); INSERT INTO staff VALUES ('Ana', 10), ('Bo', 20);
            CREATE VIEW names AS SELECT name FROM staff WHERE pay < 15; CREATE VIEW payroll AS SELECT * FROM staff;"""
        )
    guarded = Sandbox(open_database(tmp_path / "firm.db", "names"))
    with pytest.raises(QueryError, match="only SELECT from the tables that it is given"):
        guarded.run(text)
    assert guarded.run("SELECT name, COUNT(*) FROM Names").rows == [("Ana", 1)]
