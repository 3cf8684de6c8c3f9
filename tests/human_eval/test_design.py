"""What raters are shown of any system's SQL text."""

import json

import pytest

from nl2sql_kit.data.predictions import read_predictions
from nl2sql_kit.data.questions import read_questions
from nl2sql_kit.human_eval.design import design_study
from nl2sql_kit.human_eval.rounds import rating_tasks
from nl2sql_kit.human_eval.study import Study
from nl2sql_kit.tables.readers.databases import TableSource
from support import write_lines

JOIN = "SELECT T2.name, count(*) FROM concert AS T1 JOIN stadium AS T2 ON T1.stadium_id = T2.stadium_id GROUP BY 1"


@pytest.fixture
def design(reference_data, tmp_path):
    def of_kind(kind, *systems, databases=("concert_singer",)):
        texts = {"concert_singer": JOIN, "world_1": "SELECT count(*) FROM city"}
        records = [{"question": "How many?", "db_id": name, "query": texts[name]} for name in databases]
        source = TableSource(reference_data / "spider" / "database")
        examples = read_questions(write_lines(tmp_path / "gold.jsonl", records), source, labelled=True)
        predictions = {
            f"system {number}": read_predictions(write_lines(tmp_path / "predicted.jsonl", lines), examples)[0]
            for number, lines in enumerate(systems)
        }
        return design_study(kind, None, examples, predictions, 10, 1)

    return of_kind


def test_nothing_in_a_prediction_names_its_system(design):
    commented = JOIN.replace("count(*)", "count(/* Acme */ *)").lower() + " -- by Acme"
    first = [{"query": commented}, {"error": "Acme is overloaded"}, {"query": "As Acme, I cannot"}]
    second = [{"query": JOIN}, {"query": "SELECT acme FROM stadium"}, {"query": "SELECT * FROM acme"}]
    study = design("compare", first, second, databases=["concert_singer"] * 3)
    assert "acme" not in json.dumps(rating_tasks(study)).lower()
    (joined,) = [item for item in study.items if item.outputs[0].automatic]
    assert joined.outputs[0].html.lower() == joined.outputs[1].html.lower()
    assert "Somerset Park" in joined.outputs[0].html


def test_answers_are_asked_only_where_every_table_can_be_read(design, tmp_path):
    study = design("answer", databases=["world_1", "concert_singer"])
    ((item,), (task,)) = study.items, rating_tasks(study)
    assert ["Somerset Park", 2] in item.gold
    assert task["data"]["table"].count("<table>") == 4
    study.save(tmp_path / "study.json")
    assert Study.read(tmp_path / "study.json") == study


def test_a_prediction_on_large_tables_is_judged_by_their_first_rows(design):
    (task,) = rating_tasks(design("judge", [{"query": "SELECT count(*) FROM city"}], databases=["world_1"]))
    assert "30 of 4079 rows" in task["data"]["table"] and "4079" in task["data"]["left"]


def test_a_rating_that_was_saved_over_is_reported(cli, design, tmp_path):
    study = design("judge", [{"query": JOIN}])
    study.save(tmp_path / "study.json")
    result = [{"from_name": "response", "value": {"choices": ["Wrong"]}}]
    tasks = [
        task | {"annotations": [{"completed_by": 2, "updated_by": 1, "result": result}]} for task in rating_tasks(study)
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    pulled = cli("human-eval", "pull", tmp_path / "study.json", "--export", tmp_path / "export.json").ok()
    assert "user 1 saved over what user 2 had submitted" in pulled.err
    assert [each.rater for each in Study.read(tmp_path / "study.json").items[0].ratings] == ["user 1"]
