import pytest

from nl2sql_kit.evaluation.intervals import wilson
from nl2sql_kit.human_eval.answers import NO_ANSWER, matches_gold
from nl2sql_kit.human_eval.statistics import agreement, summarise_study
from nl2sql_kit.human_eval.study import Item, Rating, Study
from nl2sql_kit.human_eval.tsv import read_tsv, write_tsv


def test_sqlovas_results(cli, reference_data, tmp_path, page):
    source = reference_data / "sqlova_human_eval" / "result.tsv"
    report = cli(
        "human-eval", "report", source, "--json", "--tsv", tmp_path / "copy.tsv", "--html", tmp_path / "page.html"
    ).json
    assert (report["correct"], report["answers"], report["agreement"]) == (1214, 1551, None)
    assert sum(report["people_against_metric"].values()) == 1551
    assert read_tsv(tmp_path / "copy.tsv") == read_tsv(source)
    assert "1,214 of 1,551" in cli("human-eval", "report", source).ok().out
    page.goto((tmp_path / "page.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]


def test_written_cells_cannot_run_as_formulas(tmp_path):
    responses = ["=1+1", '"@x"', "-3", "'=1"]
    study = Study(
        kind="answer",
        items=[
            Item(question="+q", gold=[1], ratings=[Rating(rater="", response=each, right=[True])]) for each in responses
        ],
    )
    write_tsv(tmp_path / "result.tsv", study)
    assert [line.split("\t")[::2] for line in (tmp_path / "result.tsv").read_text().splitlines()[1:]] == [
        ["'+q", each] for each in ("'=1+1", '\'"@x"', "-3", "''=1")
    ]
    assert read_tsv(tmp_path / "result.tsv") == study


def test_a_bad_verdict_is_named(cli, tmp_path):
    (tmp_path / "result.tsv").write_text("Question\tGround Truth\tCrowd Answer\tIsCorrect\nq\t[1]\t1\tmaybe\n")
    cli("human-eval", "report", tmp_path / "result.tsv").fails_with("line 2", '"maybe"')


@pytest.mark.parametrize(
    ("response", "gold", "same"),
    [
        ("US Open, wimbledon", ["Wimbledon", "US Open"], True),
        ("Elm, North", ["Elm , North"], True),
        ("1,200", [1200.0], True),
        ("3.33", [10 / 3], True),
        (NO_ANSWER, [None], True),
        ("Wimbledon", ["Wimbledon", "US Open"], False),
        ("3", [10 / 3], False),
        ("5 million", [5], False),
        (NO_ANSWER, [0], False),
        ("owls, 1,200\nFoxes; 3", [["Foxes", 3], ["Owls", 1200]], True),
        ("Foxes, 1200\nOwls, 3", [["Foxes", 3], ["Owls", 1200]], False),
        ("Foxes, 3", [["Foxes", 3], ["Owls", 1200]], False),
    ],
)
def test_automatic_matching(response, gold, same):
    assert matches_gold(response, gold) == same


def test_wilson_interval():
    assert wilson(0.8, 100) == pytest.approx((0.7112, 0.8666), abs=1e-4)


def test_agreement():
    # Of 20 verdicts 6 are 1, and four of ten pairs differ: alpha is 1 - 0.4 / (2 * 6 * 14 / (20 * 19)).
    pairs = list(zip([0, 1, 0, 0, 0, 0, 0, 0, 1, 0], [1, 1, 1, 0, 0, 1, 0, 0, 0, 0], strict=True))
    assert agreement([*pairs, [1]]) == pytest.approx({"questions": 10, "pairwise": 0.6, "alpha": 0.0952}, abs=1e-4)


def test_an_unjudged_answer_counts_as_wrong_in_agreement_too():
    def item(*verdicts):
        ratings = [Rating(rater=str(rater), response="", right=right) for rater, right in enumerate(verdicts)]
        return Item(question="?", gold=[1], ratings=ratings)

    study = Study(kind="answer", items=[item([True], [True]), item([True], [True]), item([True], None)])
    assert summarise_study(study)["agreement"]["pairwise"] == pytest.approx(2 / 3)
