"""`ask` with the shipped model. Its accuracy is measured in docs/results.md: these are the manual's promises."""

import copy

import pandas
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit import Candidate, Example, Prediction, Table, load
from nl2sql_kit.asking.answer import UNSURE_BELOW, Declined
from nl2sql_kit.asking.answering import answer_from
from nl2sql_kit.data.readers import OfficeReader
from nl2sql_kit.evaluation.answers import same_answer
from nl2sql_kit.slots import SLOTS
from nl2sql_kit.sql.parsing import parse_sql
from nl2sql_kit.tables.database import Database
from nl2sql_kit.text.spans import Span
from support import PLAYERS, ROOT, query, write_lines

EVERYDAY, CASES = ROOT / "benchmarks" / "everyday", ROOT / "tests" / "asking" / "cases"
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
RECORDS = Table(
    "albums",
    ["Album", "Year"],
    ["text", "real"],
    [["First Light", 1979], ["Low Tide", 1980], ["Glass Road", 1989], ["Far Shore", 1990], ["Encore", 2003]],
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
SHOP = Table(
    "shop",
    ["Product", "Price", "Stock", "Discount", "Growth", "Opens"],
    ["text", "real", "real", "real", "real", "text"],
    [["Lamp", 20, 0, 0.05, -2, "09:00"], ["Desk", 90, 4, 0.25, 3, "14:30"], ["Chair", 45, 7, 0.08, 1, "11:15"]],
)
COUNTRIES = Table(
    "countries",
    ["Country", "Continent", "Population (millions)"],
    ["text", "text", "real"],
    [["Malta", "Europe", 0.4], ["Japan", "Asia", 125], ["Nepal", "Asia", 30], ["Spain", "Europe", 48]],
)


@pytest.mark.parametrize(
    ("table", "question", "answer"),
    [
        (PLAYERS, "Which team is Bo Lind on?", ["Blue Owls"]),
        (PLAYERS, "Who has at least 12 points?", ["Ada Vale", "Dee Ōta"]),
        (PLAYERS, "Who has at most 7 points?", ["Bo Lind", "Cy Marsh Jr."]),
        (PLAYERS, "Which Red Foxes player has over 5 points?", ["Ada Vale"]),
        (PLAYERS, "Which players have between 7 and 12 points?", ["Ada Vale", "Bo Lind"]),
        (FIRMS, "Which firms were founded before 2001?", ["Nord Steel"]),
        (PLAYERS, "Which players have a team other than Red Foxes?", ["Bo Lind", "Dee Ōta"]),
        (FIRMS, "Which firms are not in Turku?", ["Müller AG", "Second Best"]),
        (BILLS, "What is the total amount in Q1 2024?", [300]),
        (BILLS, "What is the total amount in March 2024?", [200]),
        (FIRMS, "Which firms were founded after 2015?", ["Second Best"]),
        (RECORDS, "Which albums are from the 1980s?", ["Low Tide", "Glass Road"]),
        (RECORDS, "How many albums came out in the eighties?", [2]),
        (RECORDS, "Which albums came out since the 1990s?", ["Far Shore", "Encore"]),
        (RECORDS, "Which albums are not from the 1980s?", ["First Light", "Far Shore", "Encore"]),
        (RECORDS, "Which albums are from before the 80s?", ["First Light"]),
        (BILLS, "What is the total amount in Q1?", [300]),
        (BILLS, "What is the amount on 1 April?", [400]),
        (SHOP, "Which product has a discount over 10%?", ["Desk"]),
        (FILMS, "Which films are longer than 2 hours?", ["Red Horizon"]),
        (BILLS, "How many bills are unpaid?", [2]),
        (BILLS, "How much does Alder owe?", [400]),
        (FILMS, "Which films are not streaming?", ["Red Horizon"]),
        (FILMS, "How many films are unreleased?", [1]),
        (COUNTRIES, "Which countries have a population under 500,000?", ["Malta"]),
        (FILMS, "Which films have no awards?", ["Red Horizon"]),
        (EVERYDAY / "squad.csv", "Which Blue Owls players scored any goals?", ["Bo Lind", "Ivy Brandt"]),
        (SHOP, "Which products have negative growth?", ["Lamp"]),
        (EVERYDAY / "inventory.csv", "Which items are sold out?", ["Masking tape"]),
        (EVERYDAY / "squad.csv", "How many players scored?", [8]),
        (EVERYDAY / "squad.csv", "How many goals did Ada score?", [17]),
        (EVERYDAY / "squad.csv", "How many goals did the Red Foxes score?", [21]),
        (PLAYERS, "How many players have over 5 points?", [3]),
        (FIRMS, "What is the average staff in Turku?", [1272.5]),
        (FILMS, "What is the longest runtime?", [141]),
        (FILMS, "What is the longest film?", ["Red Horizon"]),
        (PLAYERS, "Who scored the most points?", ["Dee Ōta"]),
        (TRIPS, "Who went to Oslo?", ["Bea Holm"]),
        (TRIPS, "Who reports to Cem Ilk?", ["Ana Roth", "Bea Holm"]),
        (SHOP, "Which products open after 2pm?", ["Desk"]),
        (COUNTRIES, "List the Asian countries", ["Japan", "Nepal"]),
        (BILLS, "total amount by client", [["Alder", 500], ["Birch", 200], ["Cedar", 800]]),
        (BILLS, "bills per month", [["2024-01", 1], ["2024-03", 1], ["2024-04", 1], ["2024-07", 1]]),
        (BILLS, "Which clients have more than one bill?", ["Alder"]),
        (SHOP, "top 2 products by price", ["Desk", "Chair"]),
        (FIRMS, "Which firms are in Bern or Cork?", ["Müller AG", "Second Best"]),
        (FIRMS, "How many different cities are there?", [3]),
        (FIRMS, "Show the city and sector of Nord Paper", [["Turku", "Paper"]]),
        (FIRMS, "Which firms have a name that starts with Nord?", ["Nord Paper", "Nord Steel"]),
        (FILMS, "Which films have no budget listed?", ["Red Horizon"]),
        (SHOP, "Which products cost more than average?", ["Desk"]),
    ],
)
def test_each_kind_of_wording_in_the_manual(assistant, table, question, answer):
    expected = [each if isinstance(each, list) else [each] for each in answer]
    found = assistant.ask(table, question)
    assert found.answer is not None and same_answer(found.rows, expected, ordered=False), found


@pytest.mark.parametrize(
    ("table", "question", "answer"),
    [
        (EVERYDAY / "squad.csv", "Who surpassed 12 goals?", "SELECT Player FROM squad WHERE Goals > 12"),
        (
            EVERYDAY / "squad.csv",
            "total goals of everyone but Ada Vale",
            "SELECT sum(Goals) FROM squad WHERE Player != 'Ada Vale'",
        ),
        (CASES / "players.csv", "Who joined by 2019?", "SELECT name FROM players WHERE joined < '2020'"),
        (
            CASES / "players.csv",
            "What is the phone number of Bo Lind?",
            "SELECT phone FROM players WHERE name = 'Bo Lind'",
        ),
        (CASES / "players.csv", "Which countries have more than 2 players?", "SELECT 'Norway'"),
        (CASES / "players.csv", "How many players complained in Norway?", None),
        (CASES / "invoices.csv", "Who approved invoice 307?", None),
        (CASES / "dogs.csv", "How much does the youngest dog weigh?", "SELECT 9"),
        (
            CASES / "airlines.csv",
            "List the airlines and their abbreviations",
            "SELECT Airline, Abbreviation FROM airlines",
        ),
        (CASES / "seasons.csv", "how many claims were for fire in 2020/21?", "SELECT 4200"),
        (
            CASES / "orders.csv",
            "show orders where postalcode is 69004",
            "SELECT * FROM orders WHERE postalcode = 69004",
        ),
        (CASES / "homes.csv", "houses in Dayton under 400k with 2+ beds", "SELECT '4 Mill Lane'"),
        (CASES / "homes.csv", "count the rows", "SELECT 6"),
    ],
)
def test_a_hard_question_is_right_declined_or_unsure(assistant, cli, table, question, answer):
    found = assistant.ask(table, question)
    if found.confidence >= UNSURE_BELOW:
        assert answer, found
        gold = cli("execute", table, answer, "--json").json["answer"]
        expected = [each if isinstance(each, list) else [each] for each in gold]
        # Of whole rows, the columns that identify them will do.
        pair = (expected, found.rows) if answer.startswith("SELECT *") else (found.rows, expected)
        assert same_answer(*pair, ordered=False) and found.answer != ["Shipped"], found


@pytest.mark.parametrize(
    ("table", "question", "sql"),
    [
        (FILMS, "Which films won any awards?", '"Awards" > 0'),  # a count that looks like yes and no
        (PLAYERS, "How many points did the Red Foxes score?", 'SUM("Points")'),
    ],
)
def test_in_a_near_tie_the_right_reading_is_given_or_offered(assistant, table, question, sql):
    found = assistant.ask(table, question)
    assert any(sql in each.sql for each in (found, *found.alternatives)), found


@pytest.mark.parametrize(
    ("table", "question", "reason"),
    [
        (PLAYERS, "What is the salary of Bo Lind?", "Its columns are: Player, Team"),
        (PLAYERS, "What is the capital of France?", "does not seem to hold"),
        (BILLS, "What is the median amount?", "a median"),
        (BILLS, "make a chart of the amounts", "something other than a query"),
        (SHOP, "Which products are doing well?", "nothing exact"),
        (FIRMS, "What city is Nord in?", '"Nord Paper", "Nord Steel"'),
        (
            Table("staff", ["Name", "Hired"], ["text"] * 2, [["Al", "01/02/2024"], ["Bo", "03/04/2024"]]),
            "Who was hired after March 2024?",
            "--dates",
        ),
    ],
)
def test_declined_questions(assistant, table, question, reason):
    answer = assistant.ask(table, question)
    assert (answer.answer, answer.sql) == (None, None)
    assert reason in answer.reason


def test_a_near_miss_is_resolved_and_said(assistant):
    answer = assistant.ask(FIRMS, "What city is Muller in?")
    assert (answer.answer, answer.notes) == (["Bern"], ['"Muller" was read as "Müller AG".'])
    assert answer.reading == 'The City, where Firm is "Müller AG".'


@pytest.mark.parametrize(
    ("question", "value"), [("What city is Acme in?", "Acme"), ("What is the average staff in Lagos?", "Lagos")]
)
def test_an_absent_value_gives_an_empty_answer_and_says_so(assistant, question, value):
    answer = assistant.ask(FIRMS, question)
    assert answer.answer == []
    assert any(f'"{value}" is not in' in note for note in answer.notes)


def answered(question, sql, *values, table=BILLS):
    """The answer if the model were sure of this query, with its values at these words."""
    spans = tuple(Span(question.index(value), question.index(value) + len(value)) for value in values)
    chosen = Candidate(parse_sql(sql, Database.of(table)).query, 0.99, spans)
    return answer_from(Example(question, table), Prediction.of(chosen))


@pytest.mark.parametrize(
    ("question", "where", "values", "doubt"),
    [
        ("total for Alder over 150", "Client = 'Alder' AND Amount > 150", ["Alder", "150"], None),
        ("total for Alder over 150", "Client = 'Alder'", ["Alder"], 'does not use "150"'),
        ("total for alder over 150", "Amount > 150", ["150"], 'does not use "alder"'),
        ("total for Alder in Lagos", "Client = 'Alder'", ["Alder"], 'does not use "Lagos"'),
        ("total for Alder in May 2024", "Client = 'Alder'", ["Alder"], 'does not use "May 2024"'),
        ("total for starters", "Client = 'starters'", ["starters"], "may be an ordinary word"),
    ],
)
def test_a_check_lowers_the_confidence_and_leaves_the_query_alone(question, where, values, doubt):
    sql = f"SELECT SUM(Amount) FROM bills WHERE {where}"
    answer = answered(question, sql, *values)
    assert answer.query == parse_sql(sql, Database.of(BILLS)).query
    assert answer.confidence == (0.5 if doubt else 0.99)
    assert not doubt or any(doubt in note for note in answer.notes)


@pytest.mark.parametrize(
    ("sql", "note"),
    [
        ("SELECT Size FROM bills GROUP BY Size ORDER BY COUNT(*) DESC LIMIT 1", "tie at COUNT(*) = 2"),
        ("SELECT * FROM bills ORDER BY Client LIMIT 1", "tie at Client = Alder"),
        ("SELECT Client FROM bills ORDER BY Client LIMIT 2", None),
    ],
)
def test_a_tie_is_never_cut_in_silence(sql, note):
    notes = answered("which?", sql).notes
    assert note in notes[0] if note else notes == []


def test_a_name_is_said_once_but_every_figure_counts():
    names = answered("clients", "SELECT Client FROM bills")
    assert (names.answer, names.notes) == (["Alder", "Birch", "Cedar"], ["4 rows match. Each value is shown once."])
    assert names.sql.startswith("SELECT DISTINCT")
    assert answered("awards", "SELECT Awards FROM films", table=FILMS).answer == [1, 0, 1]


def test_what_only_the_person_can_settle_is_not_replaced_by_another_reading():
    unsettled = Candidate(query(1, 0, [[0, 0, "Nord"]]), 0.6, (Span(8, 12),))
    with pytest.raises(Declined, match="several cells"):
        answer_from(Example("city of Nord", FIRMS), Prediction.of(unsettled, Candidate(query(1), 0.4)))


@pytest.fixture(scope="module")
def office_questions():
    """For each slot, some dev questions that use it."""
    dev = [each for each in OfficeReader().read("dev") if each.query]

    def uses(example, slot):
        if slot == "where_source":
            return any(str(each.value).lower() not in example.question.lower() for each in example.query.conditions)
        return SLOTS[slot].is_used_by(example.query)

    joined = [
        Example(f"Which players have over 10 points {word} a crowd over 3000?", PLAYERS) for word in ("and", "or")
    ]
    return {slot: [*joined, *(each for each in dev if uses(each, slot))][:40] for slot in SLOTS}


@pytest.mark.parametrize("slot", SLOTS)
def test_disabling_any_one_head_changes_the_answers(assistant, office_questions, slot, monkeypatch):
    head = assistant.predictor.model.heads[slot]
    disabled = copy.deepcopy(head)
    for weight in disabled.parameters():
        torch.nn.init.zeros_(weight)
    for example in office_questions[slot]:
        before = assistant.ask(example.table, example.question).answer
        with monkeypatch.context() as patch:
            patch.setitem(assistant.predictor.model.heads, slot, disabled)
            if assistant.ask(example.table, example.question).answer != before:
                return
    pytest.fail(f"none of {len(office_questions[slot])} answers changed")


WORDS = "who which how many total highest not other than between and at least 7 -3 2012 May no unpaid hours".split()
WORDS += "Red Foxes Ada Acme Q1 in by top per or any is about points team date ? ' \" $ İ 1e999 \x00".split()


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=9))
def test_any_question_is_answered_or_declined_and_no_sure_answer_drops_a_team(assistant, words):
    question = " ".join(words)
    answer = assistant.ask(PLAYERS, question)
    assert answer.reason or answer.reading
    assert answer.confidence < UNSURE_BELOW or "Red Foxes" not in question or "Red Foxes" in answer.sql


def test_a_six_slot_run_answers_in_its_language_and_declines_the_rest(sample_run):
    narrow = load(sample_run)
    assert narrow.ask(PLAYERS, "Which team is bo lind on?").answer == ["Blue Owls"]
    assert "beyond this run" in narrow.ask(BILLS, "total amount by client").reason
    assert "does not spell" in narrow.ask(BILLS, "How many bills are unpaid?").reason
    assert "does not seem to hold" in narrow.ask(PLAYERS, "What is the salary of Bo Lind?").reason


def test_the_table_is_chosen_and_named(assistant, tmp_path):
    file = write_lines(tmp_path / "all.jsonl", [each.to_json() for each in (FIRMS, BILLS, FILMS)])
    answer = assistant.ask(file, "What is the total amount billed to Alder?")
    assert (answer.table, answer.answer) == ("bills", [500]) and '"bills" was chosen' in answer.notes[0]
    assert assistant.ask(file, "How many rows are there?", "films").answer == [3]


def test_a_message_lists_only_the_first_columns_of_a_wide_table():
    wide = Table("t", [f"C{index}" for index in range(500)], ["real"] * 500, [])
    assert wide.column_listing().endswith("C28, C29 and 470 more")
    assert PLAYERS.column_listing() == "Player, Team, Points, Crowd, No., Date"


def test_a_data_frame_and_a_very_wide_table(assistant):
    frame = pandas.DataFrame(list(PLAYERS.rows), columns=PLAYERS.header)
    assert assistant.ask(frame, "Which team is Bo Lind on?").query == query(1, 0, [[0, 0, "Bo Lind"]])
    wide = pandas.concat([pandas.DataFrame({f"Sensor {index}": range(4) for index in range(300)}), frame], axis=1)
    assert assistant.ask(wide, "What is the crowd of Bo Lind?").answer == [18797]


def test_the_everyday_benchmark(cli):
    assert cli("evaluate-answers", "pretrained", EVERYDAY / "questions.jsonl", "--json").json["accuracy"] >= 0.9
