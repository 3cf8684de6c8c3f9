import csv
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from nl2sql_kit.evaluation.verdicts import judge_all
from support import PLAYERS, example, query, read_lines, write_lines, write_set

BOTH = [[2, 2, 10], [1, 0, "Red Foxes"]]


def verdict(gold, predicted, **options):
    return judge_all([example("?", *gold)], [query(*predicted)], **options)[0]


def test_example_predictions_get_the_official_scores(cli, wikisql):
    files = [
        wikisql / "dev.jsonl",
        wikisql / "example.pred.dev.jsonl",
        "--tables",
        wikisql / "dev.tables.jsonl",
        "--json",
    ]
    scores = cli("evaluate", *files).json
    assert (scores["examples"], scores["lf_rule"]) == (8421, "conditions in any order")
    assert (round(scores["lf_accuracy"], 7), round(scores["ex_accuracy"], 7)) == (0.4520841, 0.5380596)
    assert round(cli("evaluate", *files, "--ordered").json["lf_accuracy"], 7) == 0.4411590


def test_the_interval_resamples_whole_tables(cli, tmp_path):
    def interval(tables):
        examples = [example("?", 0, table=replace(PLAYERS, id=str(index * tables // 400))) for index in range(400)]
        gold, files, predictions = write_set(tmp_path, examples, [query(0)] * 200 + [query(1)] * 200)
        return cli("evaluate", gold, predictions, "--tables", files, "--json").json["lf_interval"]

    assert interval(400) == pytest.approx([0.451, 0.549], abs=0.006)  # 1.96 standard errors
    assert interval(2) == [0, 1]
    assert interval(1) is None


def test_order_of_conditions_matters_only_when_asked():
    loose, strict = (verdict((0, 0, BOTH), (0, 0, BOTH[::-1]), ordered=ordered) for ordered in (False, True))
    assert (loose.lf, loose.ex, strict.lf, strict.ex) == (True, True, False, True)


@pytest.mark.parametrize(("value", "lf"), [("12", True), ("12.0", False)])
def test_lf_compares_spelling_and_ex_compares_results(value, lf):
    judged = verdict((0, 0, [[2, 0, 12]]), (0, 0, [[2, 0, value]]))
    assert (judged.lf, judged.ex) == (lf, True)


def test_slots_are_scored_separately():
    judged = verdict((0, 0, BOTH), (0, 3, [[2, 1, 10], [1, 0, "red foxes"]]))
    assert [slot for slot, right in judged.slots.items() if not right] == ["aggregation", "where_operator"]
    assert len(judged.slots) == 6 and not judged.where


def test_bad_predictions_are_wrong_and_counted(cli, tmp_path):
    gold, tables, predictions = write_set(tmp_path, [example("=1+1", 0)] * 6)
    bad = [(9, []), (0, [[1, 0]]), (0, [[2, 3, 12]]), ([0, 1], []), (0, [])]
    write_lines(
        predictions,
        [{"query": None, "error": "x"}, *({"query": {"sel": sel, "agg": 0, "conds": conds}} for sel, conds in bad)],
    )
    for name in ("verdicts.csv", "verdicts.jsonl"):
        scores = cli("evaluate", gold, predictions, "--tables", tables, "--verdicts", tmp_path / name, "--json").json
    assert (scores["examples"], scores["invalid_predictions"], scores["ex_accuracy"]) == (6, 5, 1 / 6)
    assert [each["lf"] for each in read_lines(tmp_path / "verdicts.jsonl")] == [False] * 5 + [True]
    assert {row["question"] for row in csv.DictReader((tmp_path / "verdicts.csv").read_text().splitlines())} == {
        "'=1+1"
    }


def test_a_prediction_file_of_the_wrong_length_is_refused(cli, tmp_path):
    gold, tables, predictions = write_set(tmp_path, [example("?", 0)] * 3, [query(0)])
    cli("evaluate", gold, predictions, "--tables", tables).fails_with("1 predictions", "3 questions")


@pytest.mark.parametrize(
    ("line", "phrases"),
    [
        ('{"table_id": "1-100-2", "question": "?", "sql": {}}', ['no table "1-100-2"', "1-100-1"]),
        ('{"table_id": ', ["not valid JSON"]),
        ('{"table_id": "1-100-1", "question": "?", "sql": {"sel": 6, "agg": 0, "conds": []}}', ["out of range"]),
        ('{"table_id": "1-100-1", "question": "?"}', ["gold query is missing"]),
    ],
)
def test_a_bad_line_is_named(cli, tmp_path, line, phrases):
    gold, tables, predictions = write_set(tmp_path, [example("?", 0)])
    gold.write_text(f"{gold.read_text()}\n{line}\n")
    cli("evaluate", gold, predictions, "--tables", tables).fails_with("questions.jsonl, line 3", *phrases)


def test_help_scoring_and_execution_do_not_import_torch(tmp_path, players_csv):
    gold, tables, predictions = map(str, write_set(tmp_path, [example("?", 0)]))
    commands = [
        ["--help"],
        ["evaluate", gold, predictions, "--tables", tables],
        ["execute", str(players_csv), json.dumps(query(0).to_json())],
    ]
    program = f"""
import sys
from nl2sql_kit.cli import app
assert not any(app(command, standalone_mode=False) for command in {commands!r})
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).stderr == b""
