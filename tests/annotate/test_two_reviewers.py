"""Two accounts on a real Label Studio, in a real browser."""

import json

from playwright.sync_api import expect
from studio import SECOND_EMAIL, choose, highlight, open_from_list, press_button, submit, wait_for_question

from support import example, query, read_lines, write_set


def test_nobody_loses_their_work(cli, server, sdk, open_queue, open_second_queue, tmp_path):
    question = "Who plays for Blue Owls, not Red Foxes, with 7 points?"
    questions, tables, predictions = write_set(tmp_path, [example(question, 0)])
    options = ["--tables", tables, "--project", "two people"]

    def pull():
        result = cli("annotate", "pull", *options, "--out", tmp_path / "out", "--overwrite").ok()
        return result.err, json.loads((tmp_path / "out" / "review.json").read_text())["tasks"][0]

    first = open_queue(cli("annotate", "push", questions, predictions, *options).ok().out)
    first.keyboard.press("a")
    submit(first)
    own, other = cli("annotate", "push", questions, predictions, *options, "--reviewers", 2).ok().out.split()
    second = open_second_queue(other)
    second.keyboard.press("x")
    submit(second)

    # The first reviewer changes their mind, highlights twice, and leaves a second value without its column.
    open_from_list(first, own, question)
    expect(first.locator("input[name=Ambiguous]")).to_be_checked()
    first.keyboard.press("r")
    choose(first, column1="2. Team")
    highlight(first, 1, "Red Foxes")
    highlight(first, 1, "Blue Owls")
    highlight(first, 2, "7")
    press_button(first, "submit")
    told, task = pull()
    assert [(each["email"], each["outcome"]) for each in task["opinions"]] == [
        (SECOND_EMAIL, "inexpressible"),
        (server.email, "invalid"),
    ]
    assert f"1 went back to {server.email}" in told

    returned = pull()[0].split()[-1]
    assert sdk.projects.get(int(returned.split("/")[-2])).task_number == 1  # a second pull sends nothing more
    open_queue(returned)
    assert "condition 2 has a value but no column" in first.inner_text(".outcome")
    choose(first, column2="3. Points")
    submit(first)
    told, task = pull()
    assert (task["outcome"], task["conflict"], task["overwritten"]) == ("unsettled", True, [])
    assert task["opinions"][1]["detail"].endswith("""WHERE "Team" = 'Blue Owls' AND "Points" = 7""")
    assert f"{SECOND_EMAIL}: inexpressible\n    {other}?task=" in told


def test_a_grouped_query_and_sql_text_are_corrected_and_confirmed(cli, open_queue, tmp_path):
    examples = [example("Which team scored the most points in all?", 0), example("What is twice each crowd?", 0)]
    questions, tables, predictions = write_set(tmp_path, examples, [query(0), query(3)])
    options = ["--tables", tables, "--project", "wider"]
    pull = ["annotate", "pull", *options, "--out", tmp_path / "out", "--overwrite", "--json"]
    text = 'SELECT Crowd * 2 FROM "1-100-1"'

    page = open_queue(cli("annotate", "push", questions, predictions, *options).ok().out)
    choose(page, select="2. Team", group="2. Team", order="3. Points", order_aggregate="sum", direction="highest first")
    page.locator("input[name=limit]").fill("1")
    press_button(page, "submit")
    wait_for_question(page, "twice")
    page.keyboard.press("s")
    assert page.input_value("textarea[name=sql]") == 'SELECT "Crowd" FROM "1-100-1"'
    page.fill("textarea[name=sql]", text)
    press_button(page, "submit")

    held = cli(*pull, "--confirm")
    assert (held.json["unconfirmed"], read_lines(tmp_path / "out" / "train.jsonl")) == (2, [])
    open_queue(held.err.split()[-1])
    assert "Your correction" in page.inner_text(".outcome") and "Answer: Elm , North" in page.inner_text(".outcome")
    submit(page)
    wait_for_question(page, "twice")
    assert "Answer: 2400, 37594" in page.inner_text(".outcome")
    submit(page)
    assert cli(*pull, "--confirm").json["corrected"] == 2
    grouped = {"sel": 1, "agg": 0, "conds": [], "group": [1, "whole"], "order": [2, 4, "desc"], "limit": 1}
    assert [each["sql"] for each in read_lines(tmp_path / "out" / "train.jsonl")] == [grouped, text]
