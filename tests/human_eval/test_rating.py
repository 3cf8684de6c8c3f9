"""Each kind of study on a real Label Studio. The ratings are made by the tests."""

import json

import pytest
from playwright.sync_api import expect
from studio import open_from_list, press_button, submit

from nl2sql_kit.human_eval.design import design_study
from nl2sql_kit.human_eval.rounds import project_of
from nl2sql_kit.human_eval.study import Study
from nl2sql_kit.label_studio.client import connected
from support import example, query, write_set

SUM = example("What did the Red Foxes draw in all?", 3, 4, [[1, 0, "Red Foxes"]])  # 2150, which is in no cell


@pytest.fixture
def push(cli, server, tmp_path):
    def study(kind, count, *systems, raters=1):
        questions, tables, _ = write_set(tmp_path, [SUM] * count)
        files = [
            write_set(tmp_path / name, [SUM], [predicted] * count)[2].rename(tmp_path / f"{name}.jsonl")
            for name, predicted in systems
        ]
        arguments = [part for file in files for part in ("--predictions", file)] + ["--raters", raters]
        return cli(
            "human-eval", "push", kind, questions, "--tables", tables, "--out", tmp_path / "study.json", *arguments
        )

    return study


@pytest.fixture
def report(cli, tmp_path):
    def pulled(*options):
        cli("human-eval", "pull", tmp_path / "study.json", *options).ok()
        return cli("human-eval", "report", tmp_path / "study.json", "--json").json

    return pulled


def on_server(path):
    with connected() as studio:
        project = project_of(Study.read(path))
        return json.dumps(studio.export(project).tasks), project.title + project.interface


def test_answering_and_judging(cli, push, report, open_queue, tmp_path):
    page = open_queue(push("answer", 2, ("secretmodel", query(0))).ok().out)
    assert not any(
        secret
        in json.dumps([each["data"] | {"nl2sql_kit": ""} for each in json.loads(on_server(tmp_path / "study.json")[0])])
        for secret in ("2150", "secretmodel", "SELECT")
    )
    for typed in ("2,150", "<i>2150</i> they say"):
        page.locator("textarea[name=typed]").press_sequentially(typed)
        with page.expect_response(lambda response: "next" in response.url):
            page.get_by_role("button", name="submit").first.click()
        page.wait_for_load_state("networkidle")
    summary = report()
    assert (summary["answers"], summary["correct"], summary["unjudged"]) == (2, 1, 1)

    page = open_queue(cli("human-eval", "push-judging", tmp_path / "study.json").ok().out)
    assert "<i>2150</i> they say" in page.inner_text(".outcome")
    page.locator("input[name=Right]").check()
    submit(page)
    summary = report()
    assert (summary["accuracy"], summary["people_against_metric"]["only_people_right"]) == (1, 1)
    assert summary["systems"][0]["automatic"]["accuracy"] == 0


def test_two_people_judge_a_prediction_apart(push, report, open_queue, open_second_queue, tmp_path):
    page = open_queue(push("judge", 1, ("model", SUM.query)).ok().out)
    assert "Answer: 2150" in page.inner_text(".outcome")
    page.locator("input[name=Wrong]").check()
    submit(page)
    assert report()["people_against_metric"]["only_metric_right"] == 1
    push("judge", 1, ("model", query(0))).fails_with("different study")
    first, second = push("judge", 1, ("model", SUM.query), raters=2).ok().out.split()
    assert sum(len(item.ratings) for item in Study.read(tmp_path / "study.json").items) == 1

    other = open_second_queue(second)
    other.locator("input[name=Right]").check()
    submit(other)
    open_from_list(page, first, SUM.question)
    expect(page.locator("input[name=Wrong]")).to_be_checked()
    assert report()["agreement"]["pairwise"] == 0
    page.locator("input[name=Right]").check()
    press_button(page, "submit")
    summary = report()
    assert (summary["raters"], summary["correct"], summary["agreement"]["pairwise"]) == (2, 2, 1)


def test_comparing_blind(push, report, open_queue, sdk, tmp_path):
    page = open_queue(push("compare", 4, ("secretbad", query(0)), ("secretgood", SUM.query)).ok().out)
    tasks, layout = on_server(tmp_path / "study.json")
    assert "secret" not in tasks + layout
    sides = {task["id"]: "left" if "2150" in task["data"]["left"] else "right" for task in json.loads(tasks)}
    assert sorted(sides.values()) == ["left", "left", "right", "right"]
    first, *others = sorted(sides)
    page.locator(f"input[name='Only the {sides[first]}']").check()
    submit(page)
    for task in others:
        sdk.annotations.create(
            task,
            result=[
                {
                    "from_name": "response",
                    "to_name": "question",
                    "type": "choices",
                    "value": {"choices": [f"Only the {sides[task]}"]},
                }
            ],
        )
    (tmp_path / "export.json").write_text(on_server(tmp_path / "study.json")[0])
    summary = report("--export", tmp_path / "export.json")
    assert [(each["name"], each["people"]["accuracy"]) for each in summary["systems"]] == [
        ("secretbad", 0),
        ("secretgood", 1),
    ]
    assert (summary["preference"]["decided"], summary["preference"]["correct"]) == (4, 0)


def test_the_sample_follows_the_seed():
    examples = [example(f"Question {index}", 0) for index in range(50)]
    first, again, other = (
        [item.question for item in design_study("answer", None, examples, {}, 5, seed).items] for seed in (1, 1, 2)
    )
    assert first == again != other
