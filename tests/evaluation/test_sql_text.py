"""Gold and predictions as SQL text, in every command that scores or trains."""

import json
import re

import datasets
import pytest

from nl2sql_kit import read_dataset, registry
from nl2sql_kit.data.readers import SpiderReader
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.model.runs import Run
from support import PLAYERS, PLAYERS_CSV, ROOT, query, read_lines, write_lines

GOLD = [
    "SELECT Player FROM players WHERE Points BETWEEN 5 AND 15",
    "SELECT Team, COUNT(*) FROM players GROUP BY Team",
    "SELECT Town FROM players JOIN teams USING (Team) WHERE Player = 'Bo Lind'",
    "SELECT COUNT(*) FROM players WHERE Team = 'Red Foxes'",
    None,
]


@pytest.fixture
def own(tmp_path):
    """A folder of two tables, and questions about them."""
    (tmp_path / "players.csv").write_text(PLAYERS_CSV, encoding="utf-8")
    (tmp_path / "teams.csv").write_text("Team,Town\nRed Foxes,Elm\nBlue Owls,Ash\n")
    lines = [{"question": f"Question {number}", "sql": sql} for number, sql in enumerate(GOLD)]
    lines[-1]["table"] = "players.csv"
    write_lines(tmp_path / "train.jsonl", lines)
    return write_lines(tmp_path / "dev.jsonl", lines)


def test_text_is_scored_by_what_it_returns(cli, own, tmp_path):
    predictions = [
        {"query": "```sql\nselect p.Player from players p where Points >= 5 and Points <= 15\n```"},
        {"query": "SELECT count(1), Team FROM players GROUP BY 2 ORDER BY 1"},
        {"query": "SELECT Town FROM teams WHERE Team IN (SELECT Team FROM players WHERE Player = 'Bo Lind')"},
        {"query": "DROP TABLE players"},
        {"query": {"sel": 0, "agg": 0, "conds": [], "declined": "vague"}},
    ]
    arguments = ["evaluate", own, write_lines(tmp_path / "p.jsonl", predictions), "--tables", tmp_path]
    scores = cli(*arguments, "--verdicts", tmp_path / "v.jsonl", "--json").json
    assert [(each["lf"], each["ex"]) for each in read_lines(tmp_path / "v.jsonl")] == [
        (True, True), (False, True), (False, True), (False, False), (True, True),
    ]  # fmt: skip
    assert (scores["execution_rules"], scores["by_kind"]["GROUP BY"]) == ("exact", {"examples": 1, "ex_accuracy": 1})
    assert "1 like number 4: it may only SELECT" in cli(*arguments).ok().out


def test_a_range_does_not_pass_against_an_unrelated_empty_query(cli, players_csv, tmp_path):
    gold = write_lines(tmp_path / "g.jsonl", [{"question": "?", "sql": query(0, 0, [[2, 1, 5], [2, 2, 15]]).to_json()}])
    empty = write_lines(tmp_path / "p.jsonl", [{"query": query(1, 0, [[0, 0, "Nobody"]]).to_json()}])
    arguments = ["evaluate", gold, empty, "--tables", players_csv, "--json"]
    assert (cli(*arguments).json["ex_accuracy"], cli(*arguments, "--rules", "official").json["ex_accuracy"]) == (0, 1)


def test_compare_says_what_was_invalid_and_refuses_a_useless_file(cli, own, tmp_path):
    (tmp_path / "right.sql").write_text("\n".join([*GOLD[:4], "SELECT 1"]) + "\n")
    (tmp_path / "gaps.txt").write_text("\n".join([GOLD[0], "", "SELECT Nme FROM teams", GOLD[3], "SELECT 1"]))
    printed = cli("compare", own, tmp_path / "right.sql", tmp_path / "gaps.txt", "--tables", tmp_path).ok().out
    assert "gaps.txt: 2 predictions are missing" in printed and "no such column: Nme" in printed
    assert "]*" not in printed and "exact rules" in printed
    useless = write_lines(tmp_path / "useless.jsonl", [{"prediction": "SELECT 1"}] * 5)
    cli("compare", own, tmp_path / "right.sql", useless, "--tables", tmp_path).fails_with("no line with a valid")
    (tmp_path / "prose.txt").write_text("Sorry, I cannot.\n" * 5)
    cli("evaluate", own, tmp_path / "prose.txt", "--tables", tmp_path).fails_with(
        "no line with a valid", "not one SELECT"
    )
    (tmp_path / "short.sql").write_text("\n".join(GOLD[:4]) + "\n")
    cli("evaluate", own, tmp_path / "short.sql", "--tables", tmp_path).fails_with("4 predictions", "5 questions")
    (tmp_path / "whole.sql").write_text("\n".join([*GOLD[:4], "-- declined"]))
    assert cli("evaluate", own, tmp_path / "whole.sql", "--tables", tmp_path, "--json").json["ex_accuracy"] == 1
    shifted = write_lines(tmp_path / "shifted.jsonl", [{"query": GOLD[0], "nlu": "Question 1"}] * 5)
    cli("evaluate", own, shifted, "--tables", tmp_path).fails_with("line 1", '"Question 1"', '"Question 0"')


def test_training_counts_what_it_leaves_out(cli, own, tiny_config, tmp_path):
    data = json.dumps({"name": "pairs", "path": str(tmp_path)})
    told = cli("train", tiny_config, "--set", f"data={data}", "--out", tmp_path / "run").ok().err
    about = Run(tmp_path / "run").about
    assert "Left out 1 with a join." in told
    assert sorted(about["left_out"]) == [
        "a join",
        'a need for the slot "answerable"',
        'a need for the slot "select_items"',
    ]
    assert about["examples"] == {"train": 2, "held_out": 0, "dev": 5}
    checked = cli("check-data", own, "--tables", tmp_path, "--config", tiny_config, "--json").json
    assert "1 with a join" in next(each["message"] for each in checked if each["check"] == "language")


def test_a_dataset_in_the_hubs_wikisql_layout(tmp_path):
    table = PLAYERS.to_json() | {"rows": [list(map(str, row)) for row in PLAYERS.rows], "caption": ""}
    conditions = {"column_index": [2], "operator_index": [1], "condition": ["10"]}
    sql = {"human_readable": "", "sel": 0, "agg": 0, "conds": conditions}
    rows = datasets.Dataset.from_list([{"question": "Who scored over 10?", "table": table, "sql": sql}])
    datasets.DatasetDict({"validation": rows}).save_to_disk(tmp_path / "saved")
    for (example,) in (read_dataset(rows), registry.reader.get("dataset")(path=tmp_path / "saved").read("dev")):
        assert example.gold == query(0, 0, [[2, 1, "10"]])
        assert [each.ex for each in judge_all([example] * 2, [query(0, 0, [[2, 1, 11]]), query(0)])] == [True, False]


def test_spiders_gold_scores_in_full_but_for_a_missing_table(cli, reference_data, tmp_path):
    folder = reference_data / "spider"
    (tmp_path / "gold.sql").write_text(
        "\n".join(each["query"] for each in json.loads((folder / "dev.json").read_text()))
    )
    scores = cli("evaluate", folder / "dev.json", tmp_path / "gold.sql", "--tables", folder / "database", "--json").json
    assert (scores["examples"], scores["invalid_predictions"], scores["by_kind"]["one table"]["examples"]) == (
        1034,
        0,
        573,
    )
    assert round(scores["ex_accuracy"] * 1034) == 1034 - scores["invalid_gold"]
    assert [each["message"] for each in scores["invalid_gold_causes"]] in ([], ['there is no table "rankings".'])


def test_spiders_single_table_queries_parse_and_give_golds_result(reference_data):
    examples = SpiderReader(path=reference_data / "spider", one_table=True).read("dev")
    parsed = [each for each in examples if each.query]
    assert len(examples) == 573 and len(parsed) >= 0.94 * 573
    assert all(verdict.ex for verdict in judge_all(parsed, [each.query for each in parsed]))


def test_the_shipped_model_chooses_a_table_of_each_database_or_is_given_it(cli, reference_data, tmp_path):
    records = json.loads((reference_data / "spider" / "dev.json").read_text())
    gold, tables = tmp_path / "dev.json", reference_data / "spider" / "database"
    gold.write_text(json.dumps([each for each in records if each["db_id"] == "concert_singer"][:12]))
    for name, options in (("given.jsonl", ["--gold-table"]), ("chosen.jsonl", []), ("chosen.sql", [])):
        cli("predict", "pretrained", gold, "--tables", tables, "--out", tmp_path / name, *options).ok()
    files = [tmp_path / name for name in ("given.jsonl", "chosen.jsonl", "chosen.sql")]
    given, chosen, text = (
        each["ex"]["mean"] for each in cli("compare", gold, *files, "--tables", tables, "--json").json["variants"]
    )
    assert given > 0.5 and chosen == text > 0.5


def test_the_tutorials_head_trains_in_the_general_recipe(cli, tiny_bert, tmp_path):
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    (tmp_path / "head.py").write_text(source.replace("acme.", "general."))
    cli("init", "general", "--out", tmp_path / "general.json").ok()
    settings = {
        "plugins": json.dumps([str(tmp_path / "head.py")]),
        "heads.aggregation.name": "general.per_column",
        "encoder.model": tiny_bert,
        "extra_data": "[]",
        "training.train_share": 0.03,
        "training.epochs": 2,
    }
    options = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
    cli("train", tmp_path / "general.json", "--out", tmp_path / "run", *options).ok()
    first, last = read_lines(tmp_path / "run" / "metrics.jsonl")
    assert last["loss"] < first["loss"] and "order_by" in last["dev"]["slots"]
