import shutil

import pytest

from nl2sql_kit import Table
from nl2sql_kit.data.alignment import align
from nl2sql_kit.data.readers import WikiSQLReader
from support import example, read_lines, write_set

ROUNDS = Table("t", ["Points", "Round", "Team 1", "城市"], ["real", "real", "real", "text"], [])


@pytest.mark.parametrize(
    ("question", "conditions", "starts"),
    [
        ("7 points in round 7", [[1, 0, 7], [0, 0, 7]], [18, 0]),
        ("Is team 1 at 1?", [[2, 0, 1]], [13]),
        ("After 1.5 hours, round 5", [[1, 0, 5]], [23]),
        ("Points of 1,200?", [[0, 0, 1200]], [10]),
        ("Was it Marsh Jr.?", [[3, 0, "marsh jr."]], [7]),
        ("北京的人口是多少？", [[3, 0, "北京"]], [0]),
        ("In round 17", [[1, 0, 7]], [None]),
    ],
)
def test_each_value_finds_its_own_place(question, conditions, starts):
    assert [span and span.start for span in align(example(question, 0, 0, conditions, table=ROUNDS))] == starts


def test_sqlovas_fields_are_written_and_load_again(cli, tmp_path):
    examples = [
        example(question, 0, 0, [[1, 0, "red foxes"]]) for question in ("Who plays for Red Foxes?", "Who else?")
    ]
    questions, tables, _ = write_set(tmp_path, examples)
    cli("annotate", "align", questions, "--tables", tables, "--out", tmp_path / "train_tok.jsonl").ok()
    found, lost = read_lines(tmp_path / "train_tok.jsonl")
    assert found["question_tok"] == ["Who", "plays", "for", "Red", "Foxes", "?"]
    assert (found["wvi_corenlp"], found["value_spans"], found["query"]) == ([[3, 4]], [[14, 23]], found["sql"])
    assert lost["wvi_corenlp"] is None and "red foxes" in lost["tok_error"]
    shutil.copy(tables, tmp_path / "train.tables.jsonl")
    assert [each.query for each in WikiSQLReader(path=tmp_path).read("train")] == [each.query for each in examples]


def test_nearly_all_of_dev_aligns_exactly(cli, wikisql, tmp_path):
    cli(
        "annotate", "align", wikisql / "dev.jsonl", "--tables", wikisql / "dev.tables.jsonl", "--out", tmp_path / "out"
    ).ok()
    records = read_lines(tmp_path / "out")
    exact = sum(
        [span and each["question"][slice(*span)].lower() for span in each["value_spans"]]
        == [str(value).lower() for *_, value in each["sql"]["conds"]]
        for each in records
    )
    assert len(records) == 8421 and exact >= 0.995 * 8421
