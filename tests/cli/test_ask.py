"""`ask`, `explain` and `execute` as commands."""

import csv
import io
import json
import os
import sqlite3
import subprocess
from contextlib import closing

import openpyxl
import pytest

from nl2sql_kit.slots import SLOTS
from support import COMMAND, HOSTILE, PLAYERS, ROOT, query, write_lines

SQUAD = ROOT / "benchmarks" / "everyday" / "squad.csv"


def test_it_answers_offline_with_no_training_and_its_sql_runs_on_the_saved_file(players_csv, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    command = [*COMMAND, "ask", players_csv, "Which team is bo lind on?", "--save-db", tmp_path / "out.db"]
    sql, reading, *rest = subprocess.check_output(command, env=offline, text=True).splitlines()
    with closing(sqlite3.connect(tmp_path / "out.db")) as database:
        assert database.execute(sql).fetchall() == [("Blue Owls",)]
    assert reading == 'The Team, where Player is "Bo Lind".' and rest[-1].startswith("Confidence")


def test_the_shipped_model_is_small():
    assert sum(file.stat().st_size for file in (ROOT / "nl2sql_kit" / "pretrained").rglob("*.*")) <= 40_000_000


def test_a_run_may_come_first_and_a_question_needs_its_quotes(cli, sample_run, players_csv):
    assert "demonstration" in cli("ask", sample_run, players_csv, "Which team is Bo Lind on?").ok().err
    assert cli("ask", "pretrained", players_csv, "How many players are there?", "--json").json["answer"] == [4]
    cli("ask", players_csv, "how", "many").fails_with("in quotes")
    cli("ask", "runs/typo", players_csv).fails_with("not a run folder")


def test_figures_are_rounded_for_the_eye_and_exact_in_json(cli, players_csv):
    arguments = ["execute", players_csv, 'SELECT sum(Points) / 7, -100.015625 FROM "my-players"']
    assert cli(*arguments).ok().out.split()[-2:] == ["5.14", "-100.015625"]
    assert cli(*arguments, "--json").json["answer"] == [[36 / 7, -100.015625]]


def test_an_answer_is_saved_as_text_and_nothing_is_overwritten(cli, tmp_path):
    tables = write_lines(tmp_path / "t.jsonl", [HOSTILE.to_json()])
    arguments = ["execute", tables, json.dumps(query(3).to_json() | {"also": [[1, 0], [0, 0]]}), "--out"]
    for name in ("a.csv", "a.xlsx"):
        cli(*arguments, tmp_path / name).ok()
    assert list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))[1][:2] == ["'=1+1", "5"]
    first, second, _ = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert (first.value, first.data_type, second.value) == ("=1+1", "s", 5)
    (tmp_path / "mine.csv").write_text("mine")
    cli(*arguments, tmp_path / "mine.csv").fails_with("--overwrite")
    cli(*arguments, tmp_path / "a.pdf").fails_with(".xlsx")


def test_a_grouped_answer_gets_a_chart(cli, tmp_path, page):
    cli("ask", SQUAD, "total goals by team", "--out", tmp_path / "page.html").ok()
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0
    assert "The total Goals for each Team" in page.inner_text(".panel") and "Red Foxes" in page.inner_text("table")


@pytest.fixture
def typing(cli, monkeypatch):
    def run(table, *lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines) + "\n"))
        result = cli("ask", table, "--json").ok()
        return [json.loads(line) for line in result.out.splitlines()], result.err

    return run


def test_the_prompt(typing, players_csv, tmp_path):
    answers, told = typing(
        players_csv,
        "rows", "help", "How many players are on the Red Foxes?", "rows", f"save {tmp_path / 'count.csv'}", "",
        "x" * 3000, 'select max(Points) from "my-players"', f"table {SQUAD}", "How many players are there?",
        "quit", "Who?",
    )  # fmt: skip
    count, rows, typed, other = (each["answer"] for each in answers)
    assert (count, [row[0] for row in rows], typed, other) == ([2], ["Ada Vale", "Cy Marsh Jr."], [20], [9])
    assert (tmp_path / "count.csv").read_text().split() == ["COUNT(*)", "2"]
    assert all(phrase in told for phrase in ("no answer yet", "run SQL", "Shorten it", "squad: 9 rows"))


def test_an_alternative_is_taken_by_its_number(typing, players_csv, monkeypatch):
    monkeypatch.setattr("nl2sql_kit.asking.answering.UNSURE_BELOW", 1.1)
    monkeypatch.setattr("nl2sql_kit.asking.answering._WORTH_SHOWING", 0)
    (first, chosen), told = typing(players_csv, "points of the red foxes", "1", "3")
    assert chosen["sql"] == first["alternatives"][0]["sql"] != first["sql"]
    assert "no alternative 3" in told


def test_hostile_cells_stay_text_in_the_terminal(cli, tmp_path):
    tables = write_lines(tmp_path / "t.jsonl", [HOSTILE.to_json()])
    printed = cli("execute", tables, json.dumps(query(0).to_json())).ok().out
    assert "\x1b" not in printed and r"\x1b[31mred [bold]" in printed


def test_known_answers_are_scored(cli, players_csv, tmp_path):
    cases = [("Who scored 7 points?", ["Bo Lind"]), ("Who scored 12 points?", ["Bo Lind"]), ("Tell me a joke", None)]
    questions = write_lines(
        tmp_path / "q.jsonl",
        [{"table": players_csv.name, "question": each, "answer": answer} for each, answer in cases],
    )
    results = cli("evaluate-answers", "pretrained", questions, "--json").json
    assert (results["correct"], [miss["answer"] for miss in results["misses"]]) == (2, [["Ada Vale"]])


def test_the_explanation_in_a_browser(cli, players_csv, tmp_path, page):
    cli("explain", players_csv, "Which Red Foxes player has over 5 points?", "--out", tmp_path / "page.html").ok()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    assert len(requests) == 1
    assert page.locator("h1 mark").all_inner_texts() == ["Red Foxes", "5"]
    assert "Ada Vale" in page.inner_text("#answer")
    assert page.locator("#heads h3").count() == len(SLOTS)  # two operators, and the values apart
    asked = cli("ask", players_csv, "Which Red Foxes player has over 5 points?", "--json").json
    assert asked["sql"] == page.inner_text("#answer code")
    assert page.locator("#attention table").first.locator("td").count() >= len(PLAYERS.header) * 9
    assert "1 row matches" in page.inner_text("#candidates")


def test_hostile_text_stays_text_in_a_notebook(assistant, page):
    question = 'What is the prize of "></iframe><img src=x onerror=alert(1)>?'
    page.set_content(assistant.explain(HOSTILE, question)._repr_html_())
    frame = page.frame_locator("iframe")
    assert frame.locator("h1").inner_text() == question
    assert "<script>alert(1)</script>" in frame.locator("#heads").inner_text()
    assert frame.locator("img, script").count() == page.locator("img").count() == 0
