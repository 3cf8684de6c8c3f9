import json

import nbformat
import pandas
import pytest
from nbclient import NotebookClient

import nl2sql_kit
from nl2sql_kit.model.runs import Run
from support import MINILM, PLAYERS, ROOT, example, query, read_lines, write_set

EXAMPLES = [example("Who scored 7?", 0, 0, [[2, 0, 7]]), example("How many teams are there?", 1, 3)]


def test_the_commands_give_what_the_functions_give(cli, tiny_run, tmp_path):
    gold, tables, _ = write_set(tmp_path, EXAMPLES)
    cli("predict", tiny_run, gold, "--tables", tables, "--out", tmp_path / "out.jsonl").ok()
    predictions = nl2sql_kit.predict(tiny_run, [each.question for each in EXAMPLES], PLAYERS)
    assert predictions.records == read_lines(tmp_path / "out.jsonl")
    assert predictions.to_frame()["sql"].str.startswith("SELECT").all()
    printed = cli("evaluate", gold, tmp_path / "out.jsonl", "--tables", tables, "--json").json
    assert printed["slots"] == nl2sql_kit.evaluate(gold, predictions, tables).scores.slots


def test_verdicts_are_a_data_frame_and_may_come_from_data_frames():
    table = pandas.DataFrame({"Name": ["Ada", "Bo"], "Age": [30, 40]})
    gold = pandas.DataFrame(
        {"question": ["Who is 30?", "Top age?"], "sql": ["SELECT Name FROM data WHERE Age = 30", query(1, 1).to_json()]}
    )
    verdicts = nl2sql_kit.evaluate(gold, ["SELECT Name FROM data WHERE Age < 35", query(1, 2)], table).verdicts
    columns = ["lf", "ex", "aggregation", "conditions", "select_types"]
    assert verdicts[columns].to_numpy().tolist() == [[False, True, True, 1, ("text",)], [False] * 3 + [0, ("number",)]]


def test_systems_are_compared_over_seeds():
    right, half = [each.query for each in EXAMPLES], [EXAMPLES[0].query, query(0)]
    frame = nl2sql_kit.compare(EXAMPLES, {"a": {1: right, 2: right}, "b": {1: right, 2: half}}).to_frame()
    assert frame.loc["b", ["seeds", "lf_mean", "lf_difference"]].tolist() == [2, 0.75, -0.25]


def test_slot_probabilities_are_the_heads_own(tiny_run):
    dev = Run(tiny_run).read_dev()
    predictions = nl2sql_kit.predict(tiny_run, dev, decoder="greedy")
    options = predictions.slot_probabilities()
    whole = options[options.slot.isin(["select_column", "aggregation", "where_number", "where_operator"])]
    sums = whole.groupby(["example", "slot", "condition"], dropna=False).probability.sum()
    assert sums.to_numpy() == pytest.approx(1, abs=1e-4)
    decoded, queries = options[options.decoded], [each.query for each in predictions.predictions]
    selected = [each.table.header[found.select_column] for each, found in zip(dev, queries, strict=True)]
    assert decoded[decoded.slot == "select_column"].choice.tolist() == selected
    assert options[options.slot == "select_column"].groupby("example").choice.first().tolist() == selected
    values = [str(condition.value) for found in queries for condition in found.conditions]
    assert values and decoded[decoded.slot == "where_value"].choice.tolist() == values


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((["Who?"], []), "need their tables"), (([], []), "no questions"), ((EXAMPLES, [query(0)]), "has 1 predictions")],
)
def test_bad_input(arguments, message):
    with pytest.raises(nl2sql_kit.UserError, match=message):
        nl2sql_kit.evaluate(*arguments)


def test_the_notebook_runs(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    text = (ROOT / "examples" / "experiment.ipynb").read_text(encoding="utf-8")
    notebook = nbformat.reads(text.replace(MINILM, json.dumps(str(tiny_bert))[1:-1]), as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "smoothed" in notebook.cells[-1].outputs[-1].data["text/plain"]
