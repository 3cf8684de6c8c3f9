"""A slot that a plugin declares. Each test has a process of its own, since a declaration lasts."""

import json
import subprocess
import sys

from support import COMMAND, ROOT, read_lines

EXAMPLE = ROOT / "examples" / "slot"


def run(*arguments, **options):
    return subprocess.run(arguments, capture_output=True, text=True, check=False, **options)


def test_the_manual_shows_the_example_as_it_is():
    assert (EXAMPLE / "answer_size.py").read_text() in (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")


def test_it_trains_predicts_and_has_a_column_in_the_report(tiny_bert, players_csv, tmp_path):
    settings = ["--set", "encoder.name=content", "--set", f"encoder.model={tiny_bert}"]
    ablated = run(*COMMAND, "ablate", EXAMPLE / "study.json", "--out", tmp_path / "study", *settings)
    assert ablated.returncode == 0, ablated.stderr
    assert "where_value,answer_size," in (tmp_path / "study" / "report.csv").read_text()
    base, variant = json.loads((tmp_path / "study" / "report.json").read_text())["variants"]
    assert base["slots"]["answer_size"] == 0 and variant["slots"]["answer_size"] > 0.33

    (folder,) = (
        each.parent for each in tmp_path.glob("study/runs/*/config.json") if '"answer_size"' in each.read_text()
    )
    (tmp_path / "q.txt").write_text("Who plays for Blue Owls?")
    predict = [*COMMAND, "predict", folder, tmp_path / "q.txt", "--tables", players_csv, "--out", tmp_path / "p.jsonl"]
    assert "--plugin" in run(*predict).stderr
    assert run(*predict, "--decoder", "greedy", "--plugin", EXAMPLE / "answer_size.py").returncode == 0
    (line,) = read_lines(tmp_path / "p.jsonl")
    assert line["query"]["extra"]["answer_size"] in ("no row", "one row", "several rows")


def test_its_head_passes_the_kit_and_a_built_in_name_is_refused():
    program = """
import answer_size, nl2sql_kit.testing
nl2sql_kit.testing.check_head(answer_size.LinearAnswerSize)
print("checked")
nl2sql_kit.registry.add_slot(nl2sql_kit.Slot.of_labels("limit", answer_size.AnswerSizeHead, answer_size.SIZES))
"""
    finished = run(sys.executable, "-B", "-c", program, cwd=EXAMPLE)
    assert finished.stdout == "checked\n" and 'a slot cannot be called "limit"' in finished.stderr
