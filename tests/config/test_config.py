import json

import jsonschema
import pytest

from nl2sql_kit import UserError
from nl2sql_kit.config.loading import build_config, differences, load_config, overridden
from nl2sql_kit.recipes import RECIPES, recipe_text
from support import ROOT

CONFIGS = [name for name in RECIPES if name != "study"]


@pytest.mark.parametrize(
    ("setting", "phrases"),
    [
        ("training.epoch=3", ["training.epoch: unknown key", 'Closest match: "epochs"']),
        ("training.epochs=many", ["training.epochs", "integer"]),
        ("training.augment.value_absent=2", ["training.augment.value_absent"]),
        (
            "heads.aggregation.name=sqlvoa",
            ['heads.aggregation.name: no aggregation head is called "sqlvoa"', '"sqlova"', "nl2sql_kit_aggregation"],
        ),
        ("encoder.frezze=true", ["encoder.frezze: unknown key", '"freeze"']),
        ('decoder={"name": "joint", "alternatives": 0}', ["decoder.alternatives", "greater than 0"]),
        ("encoder.layers=9", ["encoder.layers is 9", "has 2"]),
        ("format=2", ["format version 2", "Upgrade"]),
        ("seed.x=1", ["seed"]),
        ('training.trackers=["tensorbored"]', ["not an installed tracker"]),
        ('plugins=["absent.py"]', ["absent.py", "no such plugin"]),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_written(cli, tiny_config, tmp_path, setting, phrases):
    cli("train", tiny_config, "--set", setting, "--out", tmp_path / "run").fails_with(*phrases)
    assert not (tmp_path / "run").exists()


def test_best_keeps_the_data_and_perturbations_of_fast():
    best, fast = (json.loads(recipe_text(name)) for name in ("best", "fast"))
    changed = {key for key, _, _ in differences(best, fast)}
    assert changed == {"encoder.model", "decoder.name", "training.epochs", "training.encoder_learning_rate"}


def test_sqlova_tuned_is_sqlovas_architecture_on_the_encoder_that_headers_trains(cli, tmp_path):
    tuned, headers, paper = (json.loads(recipe_text(name)) for name in ("sqlova-tuned", "headers", "sqlova"))
    assert (tuned["encoder"], tuned["heads"], tuned["decoder"]) == (
        headers["encoder"],
        paper["heads"],
        paper["decoder"],
    )
    cli("init", "sqlova-tuned", "--out", tmp_path / "tuned.json").ok()
    cli("train", tmp_path / "tuned.json", "--out", tmp_path / "run").fails_with("headers", "Train that run first")


def test_paths_in_a_config_start_at_the_config_and_others_here(tmp_path, monkeypatch):
    (tmp_path / "configs").mkdir()
    (tmp_path / "configs" / "c.json").write_text('{"data": {"name": "wikisql", "path": "data"}}')
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "configs" / "c.json"
    assert load_config(path).data.options["path"] == str(tmp_path / "configs" / "data")
    assert load_config(path, {"data.path": "other"}).data.options["path"] == str(tmp_path / "other")


def test_another_name_drops_the_old_options():
    changed = overridden(
        {"decoder": {"name": "joint", "conditions": 5}}, {"decoder.beam_size": 2, "decoder.name": "execution_guided"}
    )
    assert changed == {"decoder": {"name": "execution_guided", "beam_size": 2}}


def test_init_writes_the_repositorys_config_and_never_overwrites(cli, tmp_path):
    out = tmp_path / "config.json"
    cli("init", "--out", out).ok()
    cli("init", "fast", "--out", out).fails_with("already exists")
    cli("init", "fats").fails_with('Closest match: "fast"')
    assert out.read_text() == (ROOT / "config.json").read_text()


def test_the_schema_agrees_with_the_loader(cli):
    validator = jsonschema.Draft202012Validator(cli("schema").json)
    for name in CONFIGS:
        values = json.loads(recipe_text(name))
        assert validator.is_valid(values)
        values = overridden(values, {"training.start_from": None})
        assert validator.is_valid(build_config(values, name).model_dump(mode="json"))
    for change in ({"heads.where_value.hiden_size": 3}, {"decoder.name": "beam"}, {"training.epochs": 0}):
        values = overridden(json.loads(recipe_text("fast")), change)
        assert not validator.is_valid(values)
        with pytest.raises(UserError):
            build_config(values, "fast")
