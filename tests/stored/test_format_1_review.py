"""A review project of release 0.1.0: two scripted accounts filled it in on Label Studio 1.23.2."""

import json
from pathlib import Path

from studio import choose, submit, wait_for_question

from support import read_lines

STORED = Path(__file__).parent / "format1" / "review"


def assert_same_as_stored(folder):
    for name in ("train.jsonl", "train.tables.jsonl"):
        assert (folder / name).read_text() == (STORED / name).read_text()
    found, stored = (json.loads((each / "review.json").read_text()) for each in (folder, STORED))
    assert found["summary"].items() >= stored["summary"].items()
    for task, stored_task in zip(found["tasks"], stored["tasks"], strict=True):
        for opinion, stored_opinion in zip(task.pop("opinions"), stored_task.pop("opinions"), strict=True):
            assert opinion.items() >= stored_opinion.items()
        assert task.items() >= stored_task.items()


def test_an_export_gives_its_stored_labels(cli, tmp_path):
    cli(
        "annotate", "pull", "--export", STORED / "export.json", "--tables", STORED / "squad.csv", "--out", tmp_path
    ).ok()
    assert_same_as_stored(tmp_path)


def test_a_project_is_pulled_whole_and_takes_new_tasks(cli, sdk, open_queue, tmp_path):
    project = sdk.projects.create(**json.loads((STORED / "project.json").read_text()))
    tasks = json.loads((STORED / "export.json").read_text())
    sdk.projects.import_tasks(project.id, request=[{"data": task["data"]} for task in tasks])
    for task, stored in zip(sdk.tasks.list(project=project.id), tasks, strict=True):
        for annotation in stored["annotations"][:1]:
            sdk.annotations.create(task.id, result=annotation["result"], was_cancelled=annotation["was_cancelled"])
    questions, predictions = tmp_path / "questions.txt", tmp_path / "predictions.jsonl"
    questions.write_text((STORED / "questions.txt").read_text() + "How many are there?\n")
    predictions.write_text((STORED / "predictions.jsonl").read_text() + '{"query": "SELECT COUNT(*) FROM squad"}\n')
    options = ["--tables", STORED / "squad.csv", "--project", project.title]
    pushed = cli("annotate", "push", questions, predictions, *options, "--reviewers", 2).ok()
    assert "Added 1 tasks; 6 were there" in pushed.err and "2 people share this project" in pushed.err

    page = open_queue(pushed.out)
    wait_for_question(page, "Who scored 6?")
    page.keyboard.press("r")
    choose(page, select="2. Team")
    submit(page)
    wait_for_question(page, "How many are there?")
    submit(page)
    cli("annotate", "pull", *options, "--out", tmp_path / "out").ok()
    *earlier, old_task, new_task = read_lines(tmp_path / "out" / "train.jsonl")
    assert earlier == read_lines(STORED / "train.jsonl")
    assert (old_task["sql"]["sel"], new_task["sql"]) == (1, {"sel": "*", "agg": 3, "conds": []})
