"""Pulling from export files. The reviews here are made by the tests."""

import json

import pytest

from nl2sql_kit import Example
from nl2sql_kit.annotate.filling import filled_in
from nl2sql_kit.annotate.form import AMBIGUOUS, AS_TEXT, INEXPRESSIBLE, NOT_IN_TABLE
from nl2sql_kit.annotate.push import review_tasks
from nl2sql_kit.model.runs import Run
from nl2sql_kit.sql.query import Query, Refusal
from nl2sql_kit.tables.views import ROWS
from support import PLAYERS, example, query, read_lines, write_set

QUESTION = "=Who scored 7 points for Blue Owls?"
PREDICTED, OTHER = query(0, 0, [[2, 0, "7"]]), query(0, 0, [[1, 0, "Blue Owls"], [2, 4, "7"]])


def review(user, answer=PREDICTED, **fields):
    result = (
        [{"from_name": "verdict", "value": {"choices": [answer]}}]
        if isinstance(answer, str)
        else filled_in(Example(QUESTION, PLAYERS, answer))
    )
    return {"completed_by": user, "result": result, "was_cancelled": False} | fields


@pytest.fixture
def pull(cli, tmp_path):
    def from_export(annotations, *options):
        _, tables, _ = write_set(tmp_path, [example("?", 0)])
        (task,) = review_tasks([example(QUESTION)], [PREDICTED], [0.5], "confidence")
        (tmp_path / "export.json").write_text(json.dumps([task | {"id": 1, "project": 4, "annotations": annotations}]))
        return cli(
            "annotate",
            "pull",
            "--export",
            tmp_path / "export.json",
            "--tables",
            tables,
            "--out",
            tmp_path / "out",
            "--json",
            *options,
        )

    return from_export


@pytest.mark.parametrize(
    ("annotations", "counts", "label"),
    [
        ([], {"untouched": 1}, None),
        ([review(1, was_cancelled=True)], {"skipped": 1}, None),
        ([review(1)], {"accepted": 1}, PREDICTED),
        ([review(1, OTHER), review(2, was_cancelled=True)], {"corrected": 1}, OTHER),
        ([review(1, OTHER, updated_at="2024-02"), review(1, updated_at="2024-01")], {"corrected": 1}, OTHER),
        ([review(1, AMBIGUOUS)], {"ambiguous": 1}, None),
        ([review(1, INEXPRESSIBLE)], {"inexpressible": 1}, None),
        ([review(1, NOT_IN_TABLE)], {"corrected": 1}, Query(ROWS, declined=Refusal.MISSING)),
        ([review(1, query(0, 5))], {"invalid": 1}, None),
        ([review(1), review(2, OTHER)], {"unsettled": 1, "conflicts": 1}, None),
        ([review(1), review(2, OTHER), review(3, OTHER)], {"corrected": 1, "conflicts": 1}, OTHER),
    ],
)
def test_outcomes(pull, tmp_path, annotations, counts, label):
    result = pull(annotations)
    assert {outcome: count for outcome, count in result.json.items() if count} == counts
    assert [each["sql"] for each in read_lines(tmp_path / "out" / "train.jsonl")] == (
        [label.to_json()] if label else []
    )
    assert ("conflict" in result.err) == ("conflicts" in counts)
    assert f"'{QUESTION}" in (tmp_path / "out" / "review.csv").read_text()


def test_an_overwritten_submission_is_reported_and_credited_to_its_writer(pull, tmp_path):
    result = pull([review(1, AMBIGUOUS, updated_at="1"), review(2, OTHER, updated_by=1, updated_at="2")])
    assert result.json["overwritten"] == 1
    assert "user 1 saved over what user 2 had submitted: /projects/4/data?task=1" in result.err
    (task,) = json.loads((tmp_path / "out" / "review.json").read_text())["tasks"]
    assert [(each["reviewer"], each["outcome"]) for each in task["opinions"]] == [("user 1", "corrected")]


@pytest.mark.parametrize("change", [{"start": 1, "end": 4}, {"end": 999}, {"text": "9"}])
def test_a_highlight_that_disagrees_with_its_text_gives_no_label(pull, change):
    submitted = review(1)
    next(each for each in submitted["result"] if each["from_name"] == "value1")["value"].update(change)
    result = pull([submitted])
    assert result.json["invalid"] == 1
    assert "its place in the question holds" in result.err


def test_a_value_that_matches_no_row_is_pointed_out(pull):
    assert '"Grey Seals" matches no row of "Team"' in pull([review(1, query(0, 0, [[1, 0, "Grey Seals"]]))]).ok().err


def as_text(sql):
    submitted = review(1, AS_TEXT)
    submitted["result"].append({"from_name": "sql", "value": {"text": [sql]}})
    return submitted


@pytest.mark.parametrize(
    ("sql", "outcome", "label"),
    [
        ('select player from "1-100-1" where points = 7', "accepted", query(0, 0, [[2, 0, 7]]).to_json()),
        ('SELECT Points * 2 FROM "1-100-1"', "corrected", 'SELECT Points * 2 FROM "1-100-1"'),
        ('DELETE FROM "1-100-1"', "invalid", None),
        ("", "invalid", None),
    ],
)
def test_sql_text(pull, tmp_path, sql, outcome, label):
    assert pull([as_text(sql)]).json[outcome] == 1
    assert [each["sql"] for each in read_lines(tmp_path / "out" / "train.jsonl")] == ([label] if label else [])


def test_labels_are_not_overwritten_unasked(pull):
    pull([review(1)]).ok()
    pull([]).fails_with("already exists", "--overwrite")
    assert pull([], "--overwrite").json["untouched"] == 1


@pytest.mark.parametrize(
    ("content", "phrase"), [('[{"data": {"text": "x"}}]', "holds no tasks"), ('[{"question": "x"}]', "JSON-MIN")]
)
def test_other_exports_are_refused(cli, tmp_path, players_csv, content, phrase):
    (tmp_path / "export.json").write_text(content)
    cli(
        "annotate", "pull", "--export", tmp_path / "export.json", "--tables", players_csv, "--out", tmp_path / "out"
    ).fails_with(phrase)


def test_queue_orders():
    examples = [example(name, 0) for name in "abc"]
    predictions, confidences = [query(1), query(0), query(1)], [0.6, 0.2, 0.9]
    queues = {
        order: "".join(task["data"]["question"] for task in review_tasks(examples, predictions, confidences, order))
        for order in ("confidence", "label-errors", "file")
    }
    assert queues == {"confidence": "bac", "label-errors": "ca", "file": "abc"}


def test_a_run_adapts_to_what_was_pulled(cli, pull, sample_run, tmp_path):
    label = query(3, 0, [[1, 0, "Blue Owls"]])
    pull([review(1, label)]).ok()
    cli("init", "adapt", "--out", tmp_path / "adapt.json").ok()
    changes = "data.questions=30 training.extra_repeats=100 training.epochs=1 training.encoder_learning_rate=1e-4"
    settings = [part for change in changes.split() for part in ("--set", change)]
    cli(
        "train",
        tmp_path / "adapt.json",
        "--from",
        sample_run,
        "--add",
        tmp_path / "out",
        "--out",
        tmp_path / "run",
        *settings,
    ).ok()
    before, after = (
        Run(folder).predictor().predict([example(QUESTION)])[0].query for folder in (sample_run, tmp_path / "run")
    )
    assert before != after == label
    assert (Run(sample_run).operator_count, Run(tmp_path / "run").operator_count) == (4, 7)
