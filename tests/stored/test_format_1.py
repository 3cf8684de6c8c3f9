"""What release 0.1.0 stored still opens whole, and its models get the same input and train the same way."""

import json
import shutil
from pathlib import Path

import pytest

from nl2sql_kit import registry
from nl2sql_kit.data.alignment import align
from nl2sql_kit.data.readers import WikiSQLReader
from nl2sql_kit.system.files import digest
from support import MINILM, read_lines, write_lines

STORED = Path(__file__).parent / "format1"


def holds(found, stored):
    """Whether every stored value is still there. A later release may add keys."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == pytest.approx(stored, abs=1e-4) if isinstance(stored, float) else found == stored


def test_a_run_predicts_its_stored_queries(cli, reference_data, wikisql, tmp_path):
    questions = write_lines(tmp_path / "questions.jsonl", read_lines(wikisql / "dev.jsonl")[:100])
    out, tables = tmp_path / "predictions.jsonl", wikisql / "dev.tables.jsonl"
    cli("predict", STORED / "run", questions, "--tables", tables, "--out", out, "--precision", "fp32").ok()
    found, stored = read_lines(out), read_lines(reference_data / "format1" / "predictions.jsonl")
    assert [json.dumps(each["query"]) for each in found] == [json.dumps(each["query"]) for each in stored]
    assert [each["confidence"] for each in found] == pytest.approx([each["confidence"] for each in stored], abs=1e-3)


@pytest.mark.parametrize(("scaling", "losses"), [("per_example", [15.9556, 13.2260]), ("original", [88.8397, 74.9826])])
def test_a_config_trains_to_the_same_losses(cli, tmp_path, scaling, losses):
    cli("train", STORED / "config.json", "--out", tmp_path / "run", "--set", f"training.loss_scaling={scaling}").ok()
    assert [each["loss"] for each in read_lines(tmp_path / "run" / "metrics.jsonl")] == pytest.approx(losses, rel=1e-4)


def test_finished_trials_are_reported_without_running_again(cli, tmp_path):
    folder = shutil.copytree(STORED / "study", tmp_path / "study")
    assert "0 to run" in cli("ablate", STORED / "study.json", "--out", folder).ok().err
    assert holds(*(json.loads((each / "report.json").read_text()) for each in (folder, STORED / "study")))


@pytest.mark.parametrize("kind", ["answer", "judge", "compare"])
def test_a_study_with_people_gives_its_stored_report(cli, reference_data, kind):
    folder = reference_data / "format1"
    stored = json.loads((folder / f"{kind}.report.json").read_text())
    assert holds(cli("human-eval", "report", folder / f"{kind}.json", "--json").json, stored)


@pytest.fixture(scope="module")
def quarter_of_dev(wikisql):
    return WikiSQLReader(path=wikisql).read("dev")[::4]


@pytest.mark.parametrize(("name", "expected"), [("content", "8857a5d111ad52f7"), ("transformer", "5d0707e5fd5da5fc")])
def test_saved_weights_get_the_features_that_they_were_trained_on(quarter_of_dev, name, expected):
    encoder = registry.encoder.get(name)(model=MINILM)
    fields = "token_ids question_start offsets word_ids header_spans tags matches mentions".split()
    features = [encoder.featurize(each.question, each.table) for each in quarter_of_dev]
    assert digest([[getattr(each, field) for field in fields] for each in features])[:16] == expected


def test_values_are_found_in_the_same_places(quarter_of_dev):
    assert digest(list(map(align, quarter_of_dev)))[:16] == "3cb8a90525391184"
