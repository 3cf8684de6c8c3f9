"""What a task shows, and that a task which is submitted untouched gives back its prediction."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from nl2sql_kit import Table
from nl2sql_kit.annotate.form import AS_TEXT, NOT_IN_TABLE, RIGHT
from nl2sql_kit.annotate.pull import read_reviews
from nl2sql_kit.annotate.push import review_tasks
from nl2sql_kit.data.predictions import read_predictions
from nl2sql_kit.data.questions import read_questions
from nl2sql_kit.data.readers import OfficeReader, WikiSQLReader
from nl2sql_kit.label_studio.outcomes import outcome_of
from nl2sql_kit.label_studio.tasks import Export
from nl2sql_kit.sql.query import Query, Refusal
from nl2sql_kit.tables.readers.databases import TableSource
from support import example, query, read_lines, write_lines


def untouched(tasks):
    """As Label Studio returns them once they are submitted as they opened."""

    def submitted(task):
        text = {"from_name": "sql", "value": {"text": [task["data"]["sql"]]}}
        return [{"completed_by": 1, "result": [*task["predictions"][0]["result"], text]}]

    return json.loads(json.dumps([task | {"annotations": submitted(task)} for task in tasks]))


def test_the_form_holds_any_query_of_the_language():
    examples = [each for each in OfficeReader().read("dev") if each.query and not each.query.declined]
    tasks = review_tasks(examples, [each.label for each in examples], [None] * len(examples), "file")
    reviews = read_reviews(Export(untouched(tasks), "tasks"), TableSource(examples[0].database), "all")
    assert {review.outcome for review in reviews} == {"accepted"}
    for review, each in zip(reviews, examples, strict=True):
        assert sorted(map(str, outcome_of(review.label, review.label.label).rows)) == sorted(
            map(str, outcome_of(each, each.label).rows)
        )


@pytest.mark.parametrize(
    ("predicted", "verdicts"),
    [
        (Query(0, declined=Refusal.MISSING), [NOT_IN_TABLE]),
        (Query(0, declined=Refusal.VAGUE), []),
        (query(99, 0, [[98, 0, "x"]]), [AS_TEXT]),
        (query(0, 5, [[2, 0, "Who"]]), [RIGHT]),
    ],
)
def test_a_prediction_without_an_answer_says_so(predicted, verdicts):
    (task,) = review_tasks([example("Who scored 7?")], [predicted], [None], "file")
    assert "No answer" in task["data"]["prediction"]
    results = task["predictions"][0]["result"]
    assert [each["value"]["choices"][0] for each in results if each["from_name"] == "verdict"] == verdicts


def test_the_row_and_columns_that_matter_come_first():
    header = [f"Field {number}" for number in range(23)] + ["Customer", "Product"]
    rows = [["x"] * 23 + ["Acme", "Tape"] for _ in range(499)] + [["x"] * 23 + ["Zephyr Logistics GmbH", "Crates"]]
    asked = example("What did Zephyr order?", table=Table("orders", header, ["text"] * 25, rows))
    right, wrong = review_tasks([asked] * 2, [query(24, 0, [[23, 0, "Zephyr"]]), query(24)], [None] * 2, "file")
    assert "where Customer is &#34;Zephyr Logistics GmbH&#34;" in right["data"]["prediction"]
    assert right["data"]["answer"] == "Crates"
    (crowded,) = review_tasks([asked], [query(24, 0, [[24, 0, "Tape"]])], [None], "file")
    assert "Zephyr" in "".join(crowded["data"]["table"].split("<tr")[:6])
    for task in (right, wrong):
        assert set(re.findall("<td>(.*?)</td>", task["data"]["table"])[:2]) == {"Zephyr Logistics GmbH", "Crates"}


def test_joins_and_tables_of_one_name_in_two_databases(cli, tmp_path):
    for name, pet in (("north", "Rex"), ("south", "Tom")):
        with closing(sqlite3.connect(tmp_path / f"{name}.sqlite")) as database:
            database.executescript(
                "CREATE TABLE owner (id INTEGER, name TEXT); INSERT INTO owner VALUES (1, 'Ada');"
                f"CREATE TABLE pet (owner INTEGER, name TEXT); INSERT INTO pet VALUES (1, '{pet}');"
            )
    join = "SELECT pet.name FROM owner JOIN pet ON pet.owner = owner.id"
    texts = [("north", "SELECT name FROM pet"), ("south", "SELECT name FROM pet"), ("south", join)]
    questions = write_lines(
        tmp_path / "questions.jsonl", [{"question": "Which pets?", "db_id": name} for name, _ in texts]
    )
    examples = read_questions(questions, TableSource(tmp_path), labelled=False)
    predictions = write_lines(tmp_path / "predictions.jsonl", [{"query": text} for _, text in texts])
    tasks = review_tasks(examples, *read_predictions(predictions, examples), "file")
    assert [task["data"]["answer"] for task in tasks] == ["Rex", "Tom", "Tom"]
    assert all("Ada" in task["data"]["table"] for task in tasks)

    (tmp_path / "export.json").write_text(json.dumps(untouched(tasks)))
    out = tmp_path / "out"
    pulled = cli("annotate", "pull", "--export", tmp_path / "export.json", "--tables", tmp_path, "--out", out, "--json")
    assert pulled.json["accepted"] == 3
    assert read_lines(out / "train.jsonl")[2] == {
        "table_id": "owner",
        "question": "Which pets?",
        "sql": join,
        "db_id": "south",
    }
    labels = WikiSQLReader(path=out).read("train")
    assert [outcome_of(label, label.label).answer for label in labels[:2]] == ["Rex", "Tom"]
