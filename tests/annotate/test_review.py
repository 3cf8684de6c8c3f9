"""Reviewing on a real Label Studio, in a real browser."""

import json
import os
import socket
import subprocess
import sys

import httpx
import pytest
from studio import choose, highlight, menu, submit

from nl2sql_kit.annotate.form import review_project
from nl2sql_kit.label_studio.client import connected
from nl2sql_kit.label_studio.server import private_access
from support import HOSTILE, example, free_port, query, read_lines, write_set


def test_correcting_skipping_and_accepting_in_a_browser(cli, open_queue, tmp_path):
    corrected = query(0, 3, [[1, 0, "Red Foxes"], [2, 4, "15"]])
    examples = [
        example("How many 🦊 Red Foxes players in 2011 scored at least 15?", 0),
        example("Who is skipped?", 0),
        example("Is <b>$table</b> <img src=x onerror=alert(1)> worth 5?", 0, table=HOSTILE),
        example("Who scored the second most points?", 0),
    ]
    predictions = [
        query(1, 0, [[1, 0, "Red Foxes"], [3, 1, "2011"]]),
        query(0),
        query(3, 0, [[1, 0, "5"], [2, 0, "plain"]]),
        query(0),
    ]
    questions, tables, predicted = write_set(tmp_path, examples, predictions)
    page = open_queue(
        cli("annotate", "push", questions, predicted, "--tables", tables, "--project", "browser").ok().out
    )

    page.locator(".question .htx-highlight").first.wait_for()
    shown = [menu(page, name).inner_text() for name in ("select", "aggregate", "column1", "column2", "operator2")]
    assert shown == ["2. Team", "no aggregate", "2. Team", "4. Crowd", "is more than"]
    assert page.locator(".question .htx-highlight").all_inner_texts() == ["Red Foxes", "2011"]
    assert "SELECT" in page.inner_text(".outcome") and "Cy Marsh Jr." in page.inner_text(".grid")
    choose(page, select="1. Player", aggregate="count", column2="3. Points", operator2="is at least")
    highlight(page, 2, "15")
    page.keyboard.type("567890qwetdfgzcvb")  # stray keys must not change any menu
    submit(page)

    page.locator(".question", has_text="Who is skipped?").wait_for()
    page.get_by_role("button", name="skip").click()

    page.locator(".question", has_text=examples[2].question).wait_for()
    shown = [menu(page, name).inner_text().replace("\u2060", "") for name in ("select", "column1")]
    assert shown == ["4. $question", "2. Prize ($)"]
    assert page.locator(".grid th").all_inner_texts() == HOSTILE.header
    assert page.locator(".grid img, .question img, .question b").count() == 0
    submit(page)

    page.locator(".question", has_text="second most").wait_for()
    page.keyboard.press("x")
    submit(page)

    counts = cli(
        "annotate", "pull", "--tables", tables, "--project", "browser", "--out", tmp_path / "out", "--json"
    ).json
    assert {outcome for outcome, count in counts.items() if count == 1} == {
        "corrected",
        "skipped",
        "accepted",
        "inexpressible",
    }
    assert [each["sql"] for each in read_lines(tmp_path / "out" / "train.jsonl")] == [
        corrected.to_json(),
        predictions[2].to_json(),
    ]


# Dies once the server has taken its third batch, before it can note that.
KILLED = """
import os
from label_studio_sdk.projects.client import ProjectsClient
from nl2sql_kit.cli import main
send, sent = ProjectsClient.import_tasks, []
ProjectsClient.import_tasks = lambda *a, **k: sent.append(send(*a, **k)) or len(sent) == 3 and os._exit(9)
main()
"""


def test_2000_predictions_survive_a_kill_and_a_restart(cli, server, sdk, wikisql, tmp_path):
    tables = wikisql / "dev.tables.jsonl"
    push = [
        "annotate",
        "push",
        wikisql / "dev.jsonl",
        wikisql / "example.pred.dev.jsonl",
        "--tables",
        tables,
        "--order",
        "file",
        "--limit",
        "2000",
        "--project",
        "many",
    ]
    assert subprocess.run([sys.executable, "-c", KILLED, *push], check=False).returncode == 9
    with connected() as studio:
        first = min(studio.export(review_project("many")).tasks, key=lambda task: task["id"])
    sdk.annotations.create(first["id"], result=sdk.predictions.list(task=first["id"])[0].result)

    server.stop()
    cli(*push).fails_with("no Label Studio is running")
    old_password = server.password
    server.start("--new-password")
    assert "Added 1,250 tasks; 750 were there" in cli(*push).ok().err
    assert "Added 0 tasks" in cli(*push).ok().err
    with connected() as studio:
        assert len(studio.export(review_project("many")).tasks) == 2000
    counts = cli("annotate", "pull", "--tables", tables, "--project", "many", "--out", tmp_path, "--json").json
    assert (counts["accepted"], counts["untouched"]) == (1, 1999)
    returned = [each["question"] for each in json.loads((tmp_path / "review.json").read_text())["tasks"]]
    assert returned == [each["question"] for each in read_lines(wikisql / "dev.jsonl")[:2000]]
    assert [logs_in(server, password) for password in (old_password, server.password)] == [False, True]
    secrets = (private_access()[1], server.password)
    assert not any(
        secret in path.read_text() for secret in secrets for path in (server.folder / "server.log", *tmp_path.iterdir())
    )


def logs_in(server, password):
    with httpx.Client(base_url=server.url) as client:
        client.get("/user/login/")
        form = {"email": server.email, "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        return client.post("/user/login/", data=form).is_redirect


@pytest.fixture
def push(cli, tmp_path):
    questions, tables, predictions = write_set(tmp_path, [example("Who?", 0), example("Who?", 0)])
    return lambda title: cli("annotate", "push", questions, predictions, "--tables", tables, "--project", title)


def test_a_batch_that_lands_late_is_not_doubled(push, sdk, monkeypatch):
    from label_studio_sdk.projects.client import ProjectsClient

    send = ProjectsClient.import_tasks
    monkeypatch.setattr(
        ProjectsClient, "import_tasks", lambda *arguments, **options: [send(*arguments, **options) for _ in range(2)]
    )
    project = int(push("late").ok().out.split("/")[-2])
    assert sdk.projects.get(project).task_number == 2


def test_a_copy_that_holds_a_draft_is_kept(push, sdk):
    project = int(push("drafts").ok().out.split("/")[-2])
    original = next(iter(sdk.tasks.list(project=project)))
    drafted, _ = (sdk.tasks.create(project=project, data=original.data) for _ in range(2))
    headers = {"Authorization": f"Token {private_access()[1]}"}
    httpx.post(f"{private_access()[0]}/api/tasks/{drafted.id}/drafts", json={"result": []}, headers=headers)
    push("drafts").ok()
    left = [task.id for task in sdk.tasks.list(project=project)]
    assert len(left) == 2 and drafted.id in left


def test_a_local_servers_token_bypasses_the_proxy(push, server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.setblocking(False)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setattr("nl2sql_kit.label_studio.client._TIMEOUT_SECONDS", 60)
        push("proxied").ok()
        with pytest.raises(BlockingIOError):  # nobody has called
            proxy.accept()


def test_both_kinds_of_token_work_and_a_wrong_one_is_not_shown(push, server, sdk, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
    for token in (private_access()[1], sdk.tokens.create().token):
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
        assert server.url in push("tokens").ok().out
    for token in ("0123456789abcdef", os.environ["LABEL_STUDIO_API_KEY"][:-4] + "AAAA"):
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
        result = push("tokens")
        result.fails_with("refused the token")
        assert token not in result.err


def test_a_server_that_is_down(push, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "token")
    push("down").fails_with("cannot be reached")


def test_someone_elses_project_is_left_alone(push, sdk):
    project = sdk.projects.create(title="birds")
    push("birds").fails_with("made by something else")
    assert sdk.projects.get(project.id).task_number == 0
