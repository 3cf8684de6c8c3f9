import shutil
import subprocess

import pytest

from nl2sql_kit import compare
from support import example, query

PAPER = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{report}\typeout{After it}\end{document}"


def test_one_question_in_twenty_on_one_table_gets_no_star(tmp_path):
    examples = [example(f"Question {number}", 0) for number in range(20)]
    right = [query(0)] * 20
    report = compare(examples, {"base": right, "one": [query(1), *right[1:]], "half": [query(1)] * 10 + right[10:]})
    _, one, half = (variant.lf.difference for variant in report.comparison.variants)
    assert (one.mean, one.supported, half.supported) == (-0.05, False, True)
    assert one.interval[0] < -0.05 and one.interval[1] == 0


def test_errors_are_sliced_by_conditions_clause_and_type(tmp_path):
    examples = [example("a", 0), example("b", 2, 1, [[1, 0, "Red Foxes"]]), example("c", 0, 0, [[2, 1, 7]])]
    report = compare(examples, {"base": [each.query for each in examples], "other": [query(0), query(0), query(0)]})
    slices = {name: (each.examples, each.ex) for name, each in report.comparison.variants[1].slices.items()}
    assert slices["conditions: 0"] == (1, 1) and slices["conditions: 1"] == slices["has: WHERE"] == (2, 0)
    assert slices["selects: text"] == (2, 0.5) and slices["tests: number"] == slices["has: an aggregate"] == (1, 0)
    report.save(tmp_path)
    assert "| selects: text | 2 | 0.0 | 50.0 |" in (tmp_path / "report.md").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("document", ["report", "paper"])
def test_the_latex_compiles_alone_and_in_a_paper(tmp_path, document):
    names = [
        "base",
        "[a_b] & 5% \\x ~^#$",
        "*Ж é → þ",
        *(f"a rather long name, with size={size}" for size in range(5)),
    ]
    compare([example("a", 0), example("b", 1)], {name: [query(0)] * 2 for name in names}).save(tmp_path)
    (tmp_path / "paper.tex").write_text(PAPER)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", document]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert finished.returncode == 0 and (tmp_path / f"{document}.pdf").exists(), finished.stdout
    assert "After it" in finished.stdout if document == "paper" else "Overfull" not in finished.stdout
    assert "A star means" in (tmp_path / "report.tex").read_text()
