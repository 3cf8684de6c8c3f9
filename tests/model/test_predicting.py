import json
import shutil
import threading
from dataclasses import replace

import pytest
import torch

from nl2sql_kit import Engine, Table
from nl2sql_kit.config.components import Component
from nl2sql_kit.data.questions import write_split
from nl2sql_kit.data.readers import SampleReader
from nl2sql_kit.evaluation.robustness import calibration
from nl2sql_kit.model.predictor import THREADS_ABOVE
from nl2sql_kit.model.runs import Run
from nl2sql_kit.system.process import tune_process
from support import PLAYERS, example, query, read_lines, write_lines, write_set

DEV = SampleReader().read("dev")
SHORT = 80


@pytest.mark.parametrize("precision", ["auto", "fp32"])
@pytest.mark.parametrize("decoder", ["greedy", "execution_guided", "joint", "consensus"])
def test_a_prediction_depends_on_neither_batch_mates_nor_gold(sample_run, decoder, precision):
    predictor, examples = Run(sample_run).predictor(decoder=Component(name=decoder), precision=precision), DEV[:40]
    together, is_bf16 = predictor.predict(examples), precision == "auto" and torch.cuda.is_available()
    alone = [predictor.predict([replace(each, query=None)])[0] for each in examples]
    assert predictor.predict([replace(each, query=query(0, 3)) for each in examples]) == together
    assert [each.query for each in alone] == [each.query for each in together]
    assert [each.confidence for each in alone] == pytest.approx(
        [each.confidence for each in together], abs=0.03 if is_bf16 else 1e-4
    )


def test_a_moved_run_predicts_what_training_did(cli, sample_run, tmp_path):
    shutil.copytree(sample_run, tmp_path / "moved")
    (questions, tables, _), out = write_set(tmp_path, DEV), tmp_path / "out.jsonl"
    precision = Run(sample_run).about["device"]["precision"]
    cli("predict", tmp_path / "moved", questions, "--tables", tables, "--out", out, "--precision", precision).ok()
    assert read_lines(out) == read_lines(sample_run / "dev_predictions.jsonl")


@pytest.mark.skipif(torch.cuda.is_available(), reason="int8 is for CPUs")
def test_int8_is_used_and_changes_little(sample_run):
    exact, quick = (Run(sample_run).predictor(precision=precision).predict(DEV) for precision in ("fp32", "int8"))
    assert [each.confidence for each in exact] != [each.confidence for each in quick]
    assert sum(first.query == second.query for first, second in zip(exact, quick, strict=True)) >= 0.98 * len(DEV)


def test_questions_need_no_labels(cli, sample_run, players_csv, tmp_path):
    (_, tables, _), out = write_set(tmp_path, [example("?", 0)]), tmp_path / "out.jsonl"
    lines = write_lines(tmp_path / "q.jsonl", [{"table_id": "1-100-1", "question": "Who plays for Blue Owls?"}])
    (tmp_path / "q.txt").write_text("\nWho plays for Blue Owls?\n")
    for questions, source in ((lines, tables), (tmp_path / "q.txt", players_csv)):
        cli("predict", sample_run, questions, "--tables", source, "--out", out).ok()
        assert [each["query"] for each in read_lines(out)] == [query(0, 0, [[1, 0, "Blue Owls"]]).to_json()]


def test_bad_input_to_predict(cli, sample_run, tmp_path):
    questions, tables, _ = write_set(tmp_path, [example("Who?", 0), example("? " * 600, 0)])
    out = tmp_path / "out.jsonl"
    cli("predict", sample_run, questions, "--tables", tables, "--out", out).fails_with("line 2", "tokens")
    cli("predict", tmp_path, questions, "--tables", tables, "--out", out).fails_with("not a run folder")
    cli("predict", sample_run, questions, "--tables", tables, "--out", questions).fails_with("also an input")
    write_lines(tables, [PLAYERS.to_json(), PLAYERS.to_json() | {"id": "other"}])
    write_lines(questions, [{"question": "Who?"}])
    cli("predict", sample_run, questions, "--tables", tables, "--out", out).fails_with("1-100-1, other")


def test_a_run_from_a_later_release_is_refused(cli, tmp_path, players_csv):
    (tmp_path / "run.json").write_text(json.dumps({"format": 3}))
    cli("ask", tmp_path, players_csv, "Who?").fails_with("format version 3")


@pytest.mark.parametrize("decoder", ["greedy", "execution_guided", "joint", "consensus"])
def test_columns_are_chosen_from_a_very_wide_table(sample_run, decoder):
    header = [*(f"Sensor {index} reading" for index in range(494)), *PLAYERS.header]
    table = Table("wide", header, ["real"] * 494 + list(PLAYERS.types), [[*range(494), *row] for row in PLAYERS.rows])
    (prediction,) = (
        Run(sample_run)
        .predictor(decoder=Component(name=decoder))
        .predict([example("What is the crowd of Bo Lind?", table=table)])
    )
    assert Engine(table).execute(prediction.query) == [18797]


@pytest.fixture
def short_dev(tmp_path):
    write_split(tmp_path / "data", "dev", DEV[:SHORT])
    return tmp_path / "data"


def test_robustness_report(cli, sample_run, short_dev, tmp_path):
    report = cli("robustness", sample_run, "--data", short_dev, "--plot", tmp_path / "risk.svg", "--json").json
    assert len(report["perturbations"]) == 6
    assert all(0 < each["questions"] <= SHORT for each in report["perturbations"].values())
    assert report["perturbations"]["value absent"]["where_after"] > 0.7
    assert "wrong answers" in (tmp_path / "risk.svg").read_text()


def test_calibration_error_and_coverage():
    measured = calibration([0.9, 0.9, 0.9, 0.9, 0.1], [True, True, True, False, False])
    assert measured["calibration_error"] == pytest.approx((0.6 + 0.1) / 5)
    assert (measured["ex_by_coverage"]["0.80"], measured["ex_by_coverage"]["1.00"]) == (0.75, 0.6)


def test_a_long_file_is_encoded_on_two_threads_and_keeps_its_order(sample_run):
    predictor, threads, encoding_threads = Run(sample_run).predictor(), torch.get_num_threads(), set()
    predictor.model.encoder.register_forward_hook(lambda *_: encoding_threads.add(threading.get_ident()))
    copies = THREADS_ABOVE // len(DEV) + 1
    tune_process()
    torch.set_num_threads(2)
    try:
        repeated = predictor.predict(DEV * copies)
        assert len(encoding_threads - {threading.get_ident()}) == 2
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    once = [each.query for each in predictor.predict(DEV)]
    assert sum(each.query == query for each, query in zip(repeated, once * copies, strict=True)) >= 0.99 * len(repeated)


def test_the_benchmark_runs(cli, sample_run, short_dev):
    cli("benchmark", "predict").fails_with("--run")
    figures = cli("benchmark", "predict", "--run", sample_run, "--data", short_dev, "--json").json["predict"]
    stored = write_lines(short_dev / "stored.jsonl", read_lines(sample_run / "dev_predictions.jsonl")[:SHORT])
    scores = cli("evaluate", short_dev / "dev.jsonl", stored, "--tables", short_dev / "dev.tables.jsonl", "--json").json
    assert figures["lf_in_fp32"] == pytest.approx(scores["lf_accuracy"], abs=0.03)
