"""A command may replace its own earlier output, and nothing else without --overwrite."""

import shutil

import pytest

from support import example, write_set

QUESTION = "Who scored 7?"
COMMANDS = {
    "predict": ("p.jsonl", "predict {run} {gold} --tables {tables} --out {out}"),
    "explain": ("page.html", "explain {run} {csv} Who? --out {out}"),
    "align": ("tok.jsonl", "annotate align {gold} --tables {tables} --out {out}"),
    "schema": ("schema.json", "schema --out {out}"),
    "evaluate": ("verdicts.csv", "evaluate {gold} {predictions} --tables {tables} --verdicts {out}"),
    "robustness": ("plot.svg", "robustness {run} --plot {out}"),
    "compare": ("report.md", "compare {gold} {predictions} {predictions} --tables {tables} --out {out.parent}"),
    "execute": ("answer.xlsx", 'execute {csv} {{"sel":0,"agg":0,"conds":[]}} --out {out}'),
    "database": ("saved.db", "ask {run} {csv} Who? --save-db {out}"),
}


@pytest.fixture
def command(cli, tiny_run, players_csv, tmp_path):
    gold, tables, predictions = write_set(tmp_path / "set", [example(QUESTION, 0, 0, [[2, 0, 7]])])
    places = {"run": tiny_run, "csv": players_csv, "gold": gold, "tables": tables, "predictions": predictions}

    def run(name, out, *options, **changes):
        return cli(*(word.format(out=out, **places | changes) for word in COMMANDS[name][1].split()), *options)

    return run


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_replaces_only_its_own_output(command, tmp_path, name):
    out = tmp_path / COMMANDS[name][0]
    out.write_text("mine")
    command(name, out).fails_with("already exists", "--overwrite")
    assert out.read_text() == "mine"
    command(name, out, "--overwrite").ok()
    command(name, out).ok()
    out.write_bytes(out.read_bytes() + b"my note")
    command(name, out).fails_with("already exists")


def test_another_commands_output_and_a_copy_are_kept(command, tmp_path):
    command("align", tmp_path / "a.jsonl").ok()
    command("evaluate", tmp_path / "a.jsonl").fails_with("already exists")
    command("align", shutil.copy(tmp_path / "a.jsonl", tmp_path / "b.jsonl")).fails_with("already exists")


def test_a_run_is_no_output_even_with_overwrite(command, tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    command("predict", run / "model.safetensors", "--overwrite", run=run).fails_with("also an input")
    assert (run / "model.safetensors").read_bytes() == (tiny_run / "model.safetensors").read_bytes()


def test_a_bad_output_is_refused_before_the_work_starts(command, cli, players_csv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("predict", ".", run=tmp_path / "absent").fails_with("is a folder")
    command("predict", players_csv / "p.jsonl", run=tmp_path / "absent").fails_with("cannot be written")
    cli("init", "--out", ".", "--overwrite").fails_with("is a folder")
