import io
import json
import sqlite3
from contextlib import closing

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit import Candidate, Example, Prediction, Table
from nl2sql_kit.asking.subjects import person_column
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.grounding.units import UNITS, conversion
from nl2sql_kit.text.spans import Span
from support import HOSTILE, PLAYERS, query, write_lines

FIRMS = Table(
    "firms",
    ["Firm", "City", "Sector", "Staff", "Price per unit", "Grade", "Founded"],
    ["text", "text", "text", "real", "real", "text", "text"],
    [
        ["Müller AG", "Bern", "Steel", 120, 4.5, "A+", "2001-03-09"],
        ["Nord Paper", "Turku", "Paper", 45, 12, "B", "2015-11-30"],
        ["Nord Steel", "Turku", "Steel", 2500, 7, "B", "1998-06-01"],
        ["Second Best", "Cork", "Retail", None, 30, "C", "2020-01-15"],
    ],
)
TRIPS = Table(
    "trips",
    ["Trip ID", "Name", "Role", "Manager", "Origin", "Destination", "Miles"],
    ["text"] * 6 + ["real"],
    [
        ["001", "Ana Roth", "Driver", "Cem Ilk", "Oslo", "Bern", 900],
        ["002", "Bea Holm", "Guide", "Cem Ilk", "Bern", "Oslo", 950],
        ["003", "Cem Ilk", "Driver", None, "Cork", "Bern", 700],
    ],
)
FILMS = Table(
    "films",
    ["Title", "Streaming", "is_released", "Subtitles", "Vote", "Runtime (min)", "Awards", "Budget"],
    ["text", "text", "real", "text", "text", "real", "real", "real"],
    [
        ["Night Ferry", "TRUE", 1, "Y", "Yes", 112, 1, 12],
        ["Red Horizon", "FALSE", 1, None, "No", 141, 0, None],
        ["Quiet Orchard", "True", 0, "Y", "No", 89, 1, 3],
    ],
)
BILLS = Table(
    "bills",
    ["Client", "Issued", "Amount", "Paid", "Size"],
    ["text", "text", "real", "text", "text"],
    [
        ["Alder", "2024-01-01", 100, "yes", "Large"],
        ["Birch", "2024-03-31", 200, "no", "Medium"],
        ["Alder", "2024-04-01", 400, "no", "Large"],
        ["Cedar", "2024-07-01", 800, "yes", "Medium"],
    ],
)
BILLS_OF_TWO_YEARS = Table(
    "bills", BILLS.header, BILLS.types, [*BILLS.rows, ["Birch", "2025-03-02", 50, "no", "Large"]]
)
FLATS = Table(
    "flats",
    ["Tenant", "City", "Rent"],
    ["text", "text", "real"],
    [["Ana Roth", "Oslo", 900], ["Bea Holm", "Oslo", 700], ["Cem Ilk", "Cork", 500]],
)
SHOP = Table("shop", ["Product", "Price", "Stock"], ["text", "real", "real"], [["Lamp", 20, 0], ["Desk", 90, 4]])
QUARTERS = Table("t", ["Quarter", "Rain"], ["real"] * 2, [[1, 40], [2, 10], [3, 5]])
MONTHS = Table("t", ["Month", "Rain"], ["real"] * 2, [[3, 40], [5, 10], [7, 5]])


@pytest.mark.parametrize(
    ("table", "question", "answer"),
    [
        (PLAYERS, "Who plays for Blue Owls?", ["Bo Lind"]),
        (PLAYERS, "Which team is Bo Lind on?", ["Blue Owls"]),
        (PLAYERS, "Who scored 7 points?", ["Bo Lind"]),
        (PLAYERS, "Who played on 3 May 2011?", ["Ada Vale", "Cy Marsh Jr."]),
        (PLAYERS, "Which Red Foxes player scored over 5?", ["Ada Vale"]),
        (PLAYERS, "Who has at least 12 points?", ["Ada Vale", "Dee Ōta"]),
        (PLAYERS, "Who has at most 7 points?", ["Bo Lind", "Cy Marsh Jr."]),
        (PLAYERS, "Who has no more than 7 points?", ["Bo Lind", "Cy Marsh Jr."]),
        (PLAYERS, "Which player is no. 9?", ["Cy Marsh Jr."]),
        (PLAYERS, "Who has 12 points or more?", ["Ada Vale", "Dee Ōta"]),
        (PLAYERS, "Which players have between 7 and 12 points?", ["Ada Vale", "Bo Lind"]),
        (PLAYERS, "Which players have more than 7 but fewer than 20 points?", ["Ada Vale"]),
        (PLAYERS, "Which players have a team other than Red Foxes?", ["Bo Lind", "Dee Ōta"]),
        (PLAYERS, "Which players did not score more than 7 points?", ["Bo Lind", "Cy Marsh Jr."]),
        (PLAYERS, "Who scored -3 points?", ["Cy Marsh Jr."]),
        (PLAYERS, "Who has negative points?", ["Cy Marsh Jr."]),
        (PLAYERS, "Which Red Foxes player has positive points?", ["Ada Vale"]),
        (PLAYERS, "Which players had a crowd over 2k?", ["Bo Lind", "Dee Ōta"]),
        (PLAYERS, "Which players had a crowd under ten hundred?", ["Cy Marsh Jr."]),
        (PLAYERS, "Which players had a crowd between nine hundred and two thousand?", ["Ada Vale", "Cy Marsh Jr."]),
        (PLAYERS, "Who has more than ten points?", ["Ada Vale", "Dee Ōta"]),
        (FIRMS, "Which firms have fewer than forty six staff?", ["Nord Paper"]),
        (PLAYERS, "How many points did Ada score?", [12]),
        (PLAYERS, "How many points did the Red Foxes score?", [9]),
        (PLAYERS, "How many players scored over 5 points?", [3]),
        (PLAYERS, "Who scored the most points?", ["Dee Ōta"]),
        (PLAYERS, "What is the latest date?", ["1 July 2013"]),
        (FIRMS, "What is the price per unit of Second Best?", [30]),
        (FIRMS, "Which firms were founded before 2001?", ["Nord Steel"]),
        (FIRMS, "What is the average staff in Turku?", [1272.5]),
        (FIRMS, "How many firms are in Cork?", [1]),
        (FIRMS, "Which firms have grade A-?", []),
        (TRIPS, "Who went to Oslo?", ["Bea Holm"]),
        (TRIPS, "Who went from Oslo to Bern?", ["Ana Roth"]),
        (TRIPS, "Who went to Cork?", []),
        (TRIPS, "Who reports to Cem Ilk?", ["Ana Roth", "Bea Holm"]),
        (TRIPS, "Who is the manager of Ana Roth?", ["Cem Ilk"]),
        (TRIPS, "Who has the lowest miles?", ["Cem Ilk"]),
        (TRIPS, "Which drivers went over 800 miles?", ["Ana Roth"]),
        (TRIPS, "Who went over 1,500 km?", ["Bea Holm"]),
        (FILMS, "Which films are streaming?", ["Night Ferry", "Quiet Orchard"]),
        (FILMS, "Which films are not streaming?", ["Red Horizon"]),
        (FILMS, "Which titles have streaming = no?", ["Red Horizon"]),
        (FILMS, "How many films are unreleased?", [1]),
        (FILMS, "How many released films are streaming?", [1]),
        (FILMS, "What is the average runtime with subtitles?", [100.5]),
        (FILMS, "What is the vote for Red Horizon?", ["No"]),
        (FILMS, "What was Red Horizon's vote?", ["No"]),
        (FILMS, "Which titles have no awards?", ["Red Horizon"]),
        (FILMS, "How many awards does Red Horizon have?", [0]),
        (FILMS, "Which titles are longer than 2 hours?", ["Red Horizon"]),
        (FILMS, "Which titles last between 1.5 and 2 hours?", ["Night Ferry"]),
        (FILMS, "Which titles last between 100 minutes and 2h?", ["Night Ferry"]),
        (FILMS, "Which titles finish within two hours?", ["Night Ferry", "Quiet Orchard"]),
        (FILMS, "Which titles have awards?", ["Night Ferry", "Quiet Orchard"]),
        (FILMS, "How many titles do not have any awards?", [1]),
        (FILMS, "Which titles are over 100 minutes long?", ["Night Ferry", "Red Horizon"]),
        (FILMS, "Which movie has the highest budget?", ["Night Ferry"]),
        (BILLS, "What is the total amount in Q1 2024?", [300]),
        (BILLS, "What is the total amount in the first half of 2024?", [700]),
        (BILLS, "How many bills were issued after the first quarter of 2024?", [2]),
        (BILLS, "Which client was issued a bill on Monday 1 April 2024?", ["Alder"]),
        (BILLS, "Name the lowest amount of Alder", [100]),
        (BILLS, "How much does Alder owe?", [400]),
        (BILLS, "Which client has the size Small?", []),
        (BILLS, "May I see the total amount?", [1500]),
        (BILLS, "What is the total amount in march?", [200]),
        (BILLS, "What is the total amount in Q1?", [300]),
        (BILLS, "What is the amount on 1 April?", [400]),
        (BILLS, "What is the amount on March 31st?", [200]),
        (BILLS, "What is the total amount between March and May?", [600]),
        (BILLS, "How many bills were issued after the first quarter?", [2]),
        (QUARTERS, "What is the total rain with a quarter between 1 and 2?", [50]),
        (FLATS, "How much rent was paid in Oslo?", [1600]),
        (FLATS, "How much is the rent in Oslo?", [900, 700]),
        (PLAYERS, "How many players scored?", [3]),
        (PLAYERS, "Who scored for Red Foxes?", ["Ada Vale"]),
        (PLAYERS, "Which players did not score?", ["Cy Marsh Jr."]),
        (PLAYERS, "How many points has Ada scored?", [12]),
        (SHOP, "Which products are sold out?", ["Lamp"]),
        (SHOP, "Which products are not sold out?", ["Desk"]),
        (FILMS, "What is the longest film?", ["Red Horizon"]),
        (FILMS, "What is the longest runtime?", [141]),
    ],
)
def test_right_answers(assistant, table, question, answer):
    assert assistant.ask(table, question).answer == answer


@pytest.mark.parametrize(
    ("content", "bound", "answer"),
    [
        ("Product,Discount\nLamp,5%\nDesk,25%", "10%", ["Desk"]),
        ("Product,Discount\nLamp,5\nDesk,25", "10%", ["Desk"]),
        ("Product,Discount\nLamp,0.05\nDesk,0.25", "10%", ["Desk"]),
        ("Product,Discount\nLamp,0.05\nDesk,0.25", "10 percent", ["Desk"]),
        ("Product,Discount\nLamp,0.05%\nDesk,0.25%", "10%", []),
        ("Product,Discount (%)\nLamp,0.05\nDesk,0.25", "0.1%", ["Desk"]),
        ("Product,Discount (%)\nLamp,0.05\nDesk,0.25", "10%", None),
    ],
)
def test_a_percentage_is_read_on_the_columns_scale(assistant, tmp_path, content, bound, answer):
    (tmp_path / "shop.csv").write_text(content)
    assert assistant.ask(tmp_path / "shop.csv", f"Which product has a discount over {bound}?").answer == answer


@pytest.mark.parametrize(
    ("header", "chosen"),
    [("Job Title", "Name"), ("Office", "Name"), ("Opponent", "Opponent"), ("Title Holder", "Title Holder")],
)
def test_who_is_never_answered_with_a_trait(header, chosen):
    table = Table("t", ["Name", header], ["text"] * 2, [["Ana Roth", "Lead"]])
    assert table.header[person_column(1, (), Wording("Who is it?", table))] == chosen


@pytest.mark.parametrize(
    ("header", "factor"),
    [
        ("Runtime (min)", 60),
        ("duration_min", 60),
        ("Time [sec]", 3600),
        ("Hours Spent", 1),
        ("temp_min", None),
        ("Day", None),
        ("Hours per week", None),
        ("Weight (kg)", None),
    ],
)
def test_a_unit_is_converted_only_where_the_header_states_one(header, factor):
    assert conversion(UNITS["hours"], header) == factor


@pytest.mark.parametrize(
    ("header", "cells", "bound", "number"),
    [
        ("Revenue (millions)", [0.4, 125], "30 million", 30),
        ("Revenue (millions)", [0.4, 125], "30", 30),
        ("Revenue (millions)", [0.4, 125], "200", 200),
        ("Revenue (millions)", [0.4, 125], "500,000", 0.5),
        ("Revenue (millions)", [0.4, 125], "1.5 billion", 1500),
        ("Revenue ($bn)", [12, 4231], "1 trillion", 1000),
        ("Revenue ($m)", [12, 4231], "500k", 0.5),
        ("Revenue (m)", [12, 4231], "20 million", 20),
        ("Revenue (000s)", [10, 900], "20,000", 20),
        ("revenue_k", [10, 900], "20k", 20),
        ("Revenue 2000", [10, 900], "20,000", 20_000),
        ("Revenue per million", [10, 900], "20,000", 20_000),
        ("Revenue", [10, 9_000_000], "2m", 2_000_000),
    ],
)
def test_a_number_is_read_on_the_headers_scale(assistant, header, cells, bound, number):
    table = Table("t", ["Firm", header], ["text", "real"], [["Alder", cells[0]], ["Birch", cells[1]]])
    assert assistant.ask(table, f"Which firm has a revenue over {bound}?").query == query(0, 0, [[1, 1, number]])


def test_an_item_of_a_listing_cell_is_pointed_out(assistant):
    table = Table("t", ["Firm", "Sector"], ["text"] * 2, [["Alder", "Steel"], ["Birch", "Paper, Steel"]])
    answer = assistant.ask(table, "Which firm has the sector Steel?")
    assert answer.answer == ["Alder"] and '"Paper, Steel"' in answer.notes[0]


def test_a_refusal_is_not_replaced_by_a_reading_that_the_model_ruled_out(assistant):
    example = Example("Which player has points in plenty?", PLAYERS)
    refused = Candidate(query(0, 0, [[2, 0, "plenty"]]), 0.999, (Span(27, 33),))
    answer = assistant._answer(example, Prediction.of(refused, Candidate(query(0), 0.001)))
    assert answer.answer is None and '"plenty"' in answer.reason


def test_a_year_taken_from_the_table_is_said(assistant):
    assert assistant.ask(BILLS, "What is the total amount in July?").notes == ['"July" was read as July 2024.']


def test_a_near_miss_is_resolved_and_said(assistant):
    answer = assistant.ask(FIRMS, "What city is Muller in?")
    assert (answer.answer, answer.notes) == (["Bern"], ['"Muller" was read as "Müller AG".'])


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("What city is Acme in?", "Acme"),
        ("What is the average staff in Lagos?", "Lagos"),
        ("What city is Hans Müller in?", "Hans Müller"),
    ],
)
def test_an_absent_value_gives_an_empty_answer_and_says_so(assistant, question, value):
    answer = assistant.ask(FIRMS, question)
    assert answer.answer == []
    assert any(f'"{value}" is not in' in note for note in answer.notes)


@pytest.mark.parametrize(
    ("table", "question", "reason"),
    [
        (PLAYERS, "Who scored the second most points?", "ranking"),
        (PLAYERS, "What are the total points per team?", "grouping"),
        (PLAYERS, "Average crowd by team", "grouping"),
        (PLAYERS, "Which team has the most players?", "grouping"),
        (PLAYERS, "Show the team and points of Bo Lind", "several columns"),
        (PLAYERS, "Who plays for Red Foxes or Blue Owls?", "OR"),
        (PLAYERS, "What are the points of Ada Vale and Bo Lind?", "OR"),
        (PLAYERS, "Who has more points than Bo Lind?", "comparison between rows"),
        (PLAYERS, "Who played after Bo Lind?", "needs a number or a full date"),
        (PLAYERS, "Who had a crowd over nine hundred and sixty?", "in digits"),
        (PLAYERS, "Who had a crowd under two hundred thousand?", "in digits"),
        (PLAYERS, "Who played first?", "ranking"),
        (PLAYERS, "How many teams are there?", "distinct"),
        (PLAYERS, "What is the capital of France?", "Nothing in it"),
        (PLAYERS, "What is the salary of Bo Lind?", 'No column matches "salary"'),
        (FILMS, "Which films do not have subtitles?", "empty cells"),
        (FILMS, "Which films had no budget?", "empty cells"),
        (FILMS, "Which films last over 1 hour 30 minutes?", "two units"),
        (FIRMS, "Which firms were founded in the 1990s?", "between 1990 and 1999"),
        (BILLS_OF_TWO_YEARS, "What is the total amount in march?", '"march" has no year'),
        (MONTHS, "What was the rain in May?", '"month 5"'),
        (MONTHS, "What was the rain in Q2?", '"month between 4 and 6"'),
        (QUARTERS, "What was the rain in Q2?", '"quarter 2"'),
        (QUARTERS, "What was the rain in H2?", '"quarter between 3 and 4"'),
        (BILLS, "What is the total amount between March and May 2025?", "full date"),
        (BILLS, "What is the total amount between 3 and 10 April?", "part of a date"),
        (BILLS, "What is the total amount in March and April?", "OR"),
        (BILLS, "Which client had in March 10 or more as the amount?", '"March" has no year'),
        (PLAYERS, "How many has Ada scored?", "how many of what"),
        (FIRMS, "How many firms failed in Turku?", '"failed"'),
        (BILLS, "What is the total amount in the second week of March?", "is not exact"),
        (BILLS, "How many bills were cancelled?", '"cancelled"'),
        (TRIPS, "How many drivers retired?", '"retired"'),
        (BILLS_OF_TWO_YEARS, "What is the amount on 3 May?", '"May" has no year'),
        (BILLS_OF_TWO_YEARS, "What is the total amount in Q1?", '"Q1" has no year'),
        (BILLS, "What is the total amount in early 2024?", '"early 2024" is not exact'),
        (BILLS, "What is the total amount in the summer of 2024?", '"summer"'),
        (BILLS, "How many bills were issued on a Monday?", '"Monday"'),
        (BILLS, "Which client has an amount of about 200?", '"about 200" is not exact'),
        (BILLS, "What is the average monthly amount?", "grouping"),
        (BILLS, "What is half the amount of Cedar?", "arithmetic"),
        (BILLS, "How many bills of Alder are overdue?", '"overdue"'),
        (FIRMS, "Which firms in Turku are cheap?", '"cheap"'),
        (FIRMS, "Which firms in Turku have many staff?", '"many"'),
        (FIRMS, "What city is Nord in?", '"Nord Paper", "Nord Steel"'),
        (
            Table("t", ["Name", "Date"], ["text"] * 2, [["Al", "01/02/2024"], ["Bo", "03/04/2024"]]),
            "Which names have a date after March 2024?",
            "--dates",
        ),
    ],
)
def test_declined_questions(assistant, table, question, reason):
    answer = assistant.ask(table, question)
    assert (answer.answer, answer.sql) == (None, None)
    assert reason in answer.reason


WORDS = "who which how many total highest not other than between and at least 7 -3 2012 May no unpaid hours".split()
WORDS += "Red Foxes Ada Acme Q1 in scored any is about points team date ? ' \" $ İ 1e999 \x00".split()


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=9))
def test_any_question_is_answered_or_declined_and_drops_no_team(assistant, words):
    question = " ".join(words)
    answer = assistant.ask(PLAYERS, question)
    assert (answer.answer is None) == bool(answer.reason)
    assert answer.answer is None or "Red Foxes" not in question or "Red Foxes" in answer.sql


def test_a_message_lists_only_the_first_columns_of_a_wide_table():
    wide = Table("t", [f"C{index}" for index in range(500)], ["real"] * 500, [])
    assert wide.column_listing().endswith("C28, C29 and 470 more")
    assert PLAYERS.column_listing() == "Player, Team, Points, Crowd, No., Date"


def test_a_data_frame(assistant):
    frame = pandas.DataFrame(PLAYERS.rows, columns=PLAYERS.header)
    assert assistant.ask(frame, "Which team is Bo Lind on?").query == query(1, 0, [[0, 0, "Bo Lind"]])


def test_the_command_prints_sql_that_runs_on_the_saved_file(cli, sample_run, players_csv, tmp_path):
    printed = cli("ask", sample_run, players_csv, "Which team is bo lind on?", "--save-db", tmp_path / "out.db").ok()
    with closing(sqlite3.connect(tmp_path / "out.db")) as database:
        assert database.execute(printed.out.splitlines()[0]).fetchall() == [("Blue Owls",)]
    assert "Confidence" in printed.out and "demonstration" in printed.err


def test_the_prompt_answers_one_question_after_another(cli, sample_run, players_csv, monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.StringIO(f"Which team is Bo Lind on?\n\n{'x' * 3000}\nTell me a joke\nquit\nWho?\n")
    )
    result = cli("ask", sample_run, players_csv, "--json").ok()
    assert [json.loads(line)["answer"] for line in result.out.splitlines()] == [["Blue Owls"], None]
    assert "Shorten it" in result.err


def test_hostile_cells_stay_text_in_the_terminal(cli, tmp_path):
    tables = write_lines(tmp_path / "t.jsonl", [HOSTILE.to_json()])
    printed = cli("execute", tables, json.dumps(query(0).to_json())).ok().out
    assert "\x1b" not in printed and r"\x1b[31mred [bold]" in printed


def test_known_answers_are_scored(cli, sample_run, players_csv, tmp_path):
    cases = [("Who scored 7 points?", ["Bo Lind"]), ("Who scored 12 points?", ["Bo Lind"]), ("Tell me a joke", None)]
    questions = write_lines(
        tmp_path / "q.jsonl",
        [{"table": players_csv.name, "question": each, "answer": answer} for each, answer in cases],
    )
    results = cli("evaluate-answers", sample_run, questions, "--json").json
    assert (results["correct"], [miss["answer"] for miss in results["misses"]]) == (2, [["Ada Vale"]])


def test_the_explanation_in_a_browser(cli, sample_run, players_csv, tmp_path, page):
    cli(
        "explain", sample_run, players_csv, "Which Red Foxes player has over 5 points?", "--out", tmp_path / "page.html"
    ).ok()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    assert len(requests) == 1
    assert page.locator("h1 mark").all_inner_texts() == ["Red Foxes", "5"]
    assert "Ada Vale" in page.inner_text("#answer")
    assert page.locator("#heads h3").count() == 6
    assert page.locator("#attention table").first.locator("td").count() >= len(PLAYERS.header) * 9
    assert "1 row matches" in page.inner_text("#candidates")


def test_hostile_text_stays_text_in_a_notebook(assistant, page):
    question = 'What is the prize of "></iframe><img src=x onerror=alert(1)>?'
    page.set_content(assistant.explain(HOSTILE, question)._repr_html_())
    frame = page.frame_locator("iframe")
    assert frame.locator("h1").inner_text() == question
    assert "<script>alert(1)</script>" in frame.locator("#heads").inner_text()
    assert frame.locator("img, script").count() == page.locator("img").count() == 0
