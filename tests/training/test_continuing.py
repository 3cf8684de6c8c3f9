"""Adapting a run to added labels, and simulating the sessions that give them."""

import json

import pytest

from nl2sql_kit.config.loading import load_config
from nl2sql_kit.data.questions import write_split
from nl2sql_kit.data.readers import SampleReader
from nl2sql_kit.model.runs import Run
from nl2sql_kit.training.corpus import read_corpus
from support import ROOT, example, write_set

RECIPE, STORED = ROOT / "nl2sql_kit" / "recipes" / "adapt.json", ROOT / "tests" / "stored" / "format1"
BRIEFLY = ["--set", "data.questions=16", "--set", "training.epochs=1"]


@pytest.mark.parametrize(("recipe", "decoder"), [(RECIPE, "consensus"), (STORED / "adapt.json", "joint")])
def test_an_adapted_run_keeps_its_decoder_and_calibration(cli, tiny_config, tmp_path, recipe, decoder):
    source, adapted = Run(tmp_path / "source"), Run(tmp_path / "adapted")
    settings = ["--set", f"decoder.name={decoder}", "--set", "training.held_out_share=0.3"]
    cli("train", tiny_config, "--out", source.folder, *settings).ok()
    write_split(tmp_path / "reviewed", "train", [example("Who?", 0), source.read_dev()[0]])
    result = cli(
        "train", recipe, "--from", source.folder, "--add", tmp_path / "reviewed", "--out", adapted.folder, *BRIEFLY
    )
    assert "1 added questions are in the dev split" in result.ok().err
    assert adapted.config.decoder == source.config.decoder
    assert adapted.load_decoder().calibration == json.loads(source.decoder_path.read_text())["calibration"]


def test_added_questions_that_dev_asks_are_left_out(tiny_config, tmp_path):
    write_split(tmp_path / "reviewed", "train", [example("Who?", 0), SampleReader(questions=96).read("dev")[0]])
    plain, extended = (
        read_corpus(load_config(tiny_config, added_data=added)) for added in ([], [tmp_path / "reviewed"])
    )
    assert [each.question for each in extended.train[len(plain.train) :]] == ["Who?"]


def test_only_a_model_with_optional_slots_replays_office_questions():
    heads = json.loads(RECIPE.with_name("general.json").read_text())["heads"]
    small = {"data.questions": 16, "training.replay": 40}
    six, wide = (read_corpus(load_config(RECIPE, small | more)).train for more in ({}, {"heads": heads}))
    assert len(six) == 16
    assert len(wide) > 50 and any(each.gold.group for each in wide)


def test_simulated_sessions(cli, tmp_path):
    questions, tables, _ = write_set(tmp_path, SampleReader(questions=24).read("train"))
    out = tmp_path / "simulated"
    command = ["annotate", "simulate", STORED / "run", questions, "--tables", tables, "--out", out, "--json", *BRIEFLY]
    orders = ["--order", "random", "--order", "confidence", "--labels", 5, "--keep-runs"]
    sessions = cli(*command, *orders).json
    assert [(each["order"], each["labels"], each["scored"]) for each in sessions] == [
        ("random", 5, 12),
        ("confidence", 5, 12),
    ]
    first, second = (Run(out / "runs" / f"{order}-5-1").about for order in ("random", "confidence"))
    assert first["examples"]["train"] == 16 + 5 * 4 and first["data_hashes"] != second["data_hashes"]
    assert "simulated" in (out / "curve.svg").read_text()
    again = cli(*command, *orders)
    assert again.json == sessions and "Training" not in again.err
    cli(*command, *orders, "--set", "training.epochs=2").fails_with("other settings")
    cli(*command).fails_with("too few for 50 labels")
