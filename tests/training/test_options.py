"""Losses, optimisers, schedules, averaging, adapters, and starting from another run."""

import json
import re

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from nl2sql_kit import UserError, load, predict, registry, train
from nl2sql_kit.config.loading import load_config
from nl2sql_kit.encoders import TransformerEncoder
from nl2sql_kit.model.runs import Run
from nl2sql_kit.testing import check_encoder, check_head
from nl2sql_kit.testing.common import EXAMPLES, batch_of
from nl2sql_kit.training import epochs, snapshot
from nl2sql_kit.training.adapters import merged
from nl2sql_kit.training.averaging import Average
from nl2sql_kit.training.checkpoint import Checkpoint
from nl2sql_kit.training.corpus import read_corpus
from nl2sql_kit.training.initial import new_model
from nl2sql_kit.training.optimizer import Optimizer
from support import ROOT, read_lines

RESEARCH = ROOT / "examples" / "research"
TAGGING = {"plugins": [str(RESEARCH / "tagging_value.py")], "heads.where_value.name": "tagging"}
QUERY = "encoder.transformer.encoder.layer.0.attention.self.query.weight"


@registry.optimizer.register("test.counting")
class CountingSigns(torch.optim.Optimizer):
    """Its state is a plain number."""

    def __init__(self, params, *, growth: float = 0.1) -> None:
        super().__init__(params, {"growth": growth})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for weight in group["params"]:
                scale = self.state[weight]["scale"] = self.state[weight].get("scale", 0) + group["growth"]
                weight -= group["lr"] * scale * weight.grad.sign()


def built(config, **settings):
    config = load_config(config, settings)
    return new_model(config, read_corpus(config))


def changed(first, second):
    first, second = first.weights(), second.weights()
    return {name for name in first if name not in second or not torch.equal(first[name], second[name])}


def test_a_weight_without_a_gradient_fails_the_training(tiny_config, tmp_path, monkeypatch):
    light = registry.aggregation.get("light")
    prepare = light.prepare
    monkeypatch.setattr(
        light, "prepare", lambda *given: (state := prepare(*given))._replace(question=state[1].detach())
    )
    with pytest.raises(UserError, match=r"no gradient has reached .* head\.aggregation\.token_weight"):
        train(tiny_config, tmp_path / "run")
    assert not Run(tmp_path / "run").weights_path.exists()


def test_each_loss_is_weighted_and_logged(tiny_config, tmp_path):
    weights = {"aggregation": 3, "where_value/tags": 0.5}
    run = train(tiny_config, tmp_path / "run", settings=TAGGING | {"training.loss_weights": weights})
    (record,) = read_lines(run.metrics_path)
    assert list(record["losses"]) == [*run.config.slots, "where_value/tags"]
    assert record["loss"] == pytest.approx(sum(weights.get(name, 1) * each for name, each in record["losses"].items()))
    assert list(run.about["plugins"]) == ["tagging_value"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"training.loss_weights": {"agregation": 2}}, 'Closest match: "aggregation"'),
        ({"training.loss_weights": {"aggregation/extra": 2}}, 'no loss is called "aggregation/extra"'),
        ({"training.optimizer.name": "adam"}, 'no optimizer is called "adam"'),
        ({"training.lora.modules": ["q_lin"]}, "Its layers: query, key, value, dense"),
        ({"training.lora": {}, "training.only_heads": True}, "Choose one"),
    ],
)
def test_bad_settings(tiny_config, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        train(tiny_config, tmp_path / "run", settings=settings)


def test_the_research_examples_pass_the_kit(tiny_bert):
    for name in ("tagging_value.py", "per_column_encoder.py"):
        registry.load_plugin(RESEARCH / name)
    check_head(registry.where_value.get("tagging"))
    check_encoder(registry.encoder.get("per_column"))
    encoder = registry.encoder.get("per_column")(model=str(tiny_bert)).eval()
    pair = encoder.tokenizer(EXAMPLES[2].question, "Population", return_tensors="pt")["input_ids"]
    found = encoder(batch_of(encoder, EXAMPLES)[0]).columns[2, 1]
    torch.testing.assert_close(found, encoder.transformer(pair).last_hidden_state[0, 0], atol=1e-5, rtol=1e-4)


def test_rates_follow_the_schedule_and_fall_with_depth(tiny_config):
    settings = {"layer_decay": 0.5, "warmup": 0, "schedule": {"name": "cosine", "floor": 0.2}, "clip_norm": None}
    settings |= {"optimizer": {"name": "sgd"}, "encoder_learning_rate": 0.1, "head_learning_rate": 1, "weight_decay": 0}
    model = built(tiny_config, training=settings)
    optimizer, before = (
        Optimizer(model, model.settings, 10),
        {key: each.clone() for key, each in model.state_dict().items()},
    )
    sum(weight.sum() for weight in model.parameters()).backward()
    optimizer.step(5)
    names = [QUERY.replace("0", "1"), QUERY, "encoder.transformer.embeddings.LayerNorm.bias", "encoder.tag_vectors"]
    steps = [(before[name] - model.state_dict()[name]).mean().item() for name in names]
    assert steps == pytest.approx([0.6 * rate for rate in (0.1, 0.05, 0.025, 1)], rel=1e-4)


def test_an_average_is_lent_to_the_model():
    layer = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(layer.weight)
    average = Average(layer, 0.75)
    nn.init.ones_(layer.weight)
    average.update(1000)
    with average.applied():
        assert layer.weight.item() == 0.25
    assert layer.weight.item() == 1


def test_merged_adapters_compute_the_same(tiny_config):
    adapted, plain = built(tiny_config, **{"training.lora.rank": 2}).eval(), built(tiny_config).eval()
    for name, weight in adapted.named_parameters():
        if "lora_B" in name:
            nn.init.normal_(weight)
    inputs = batch_of(plain.encoder, EXAMPLES)
    unadapted = plain.encoder(inputs[0]).summary
    plain.load_state_dict(merged(adapted.state_dict(), adapted.settings.lora))
    torch.testing.assert_close(plain.encoder(inputs[0]).summary, adapted.encoder(inputs[0]).summary, atol=1e-4, rtol=0)
    assert not torch.allclose(unadapted, plain.encoder(inputs[0]).summary, atol=1e-3)


@pytest.mark.parametrize("optimizer", ["test.counting", "adafactor"])
def test_lora_averaging_and_any_optimiser_resume_exactly(tiny_config, tiny_bert, tmp_path, monkeypatch, optimizer):
    options = {"lora": {}, "averaging": 0.9, "optimizer.name": optimizer, "checkpoint_seconds": 0}
    settings, save = {f"training.{key}": value for key, value in options.items()}, Checkpoint.save
    whole = train(tiny_config, tmp_path / "whole", settings=settings)
    for last in (3, 6):

        def stop(checkpoint, progress, last=last):
            save(checkpoint, progress)
            if progress.updates == last:
                raise InterruptedError

        with monkeypatch.context() as patch, pytest.raises(InterruptedError):
            patch.setattr(Checkpoint, "save", stop)
            train(tiny_config, tmp_path / "broken", settings=settings, resume=True)
    snapshot(Run(tmp_path / "broken"), tmp_path / "snapshot")
    assert not changed(whole, train(tiny_config, tmp_path / "broken", settings=settings, resume=True))
    assert Run(tmp_path / "snapshot").about["checksums"] == whole.about["checksums"]

    trained, original = load(whole).predictor.model.state_dict(), load_file(tiny_bert / "model.safetensors")
    for name, is_frozen in ((QUERY, False), (QUERY.replace("query", "key"), True)):
        assert torch.equal(trained[name], original[name.replace("encoder.transformer", "bert")]) == is_frozen
    assert trained["encoder.tag_vectors"].any()


def test_a_new_head_trains_alone_on_outputs_that_are_computed_once(tiny_run, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NL2SQL_KIT_CACHE", str(tmp_path / "cache"))
    config = {
        "data": {"name": "generated", "questions": 40},
        "heads": {"aggregation": {"name": "sqlova", "hidden_size": 8}, "where_number": {"hidden_size": 4}},
        "training": {"epochs": 2, "precision": "fp32", "only_heads": ["aggregation"]},
    }
    with pytest.raises(UserError, match='"where_number" is new, and would stay untrained'):
        train(config, tmp_path / "refused", start_from=tiny_run)
    config["training"]["only_heads"].append("where_number")
    computed, compute = [], TransformerEncoder._vectors
    monkeypatch.setattr(
        TransformerEncoder, "_vectors", lambda *given: computed.append(len(given[2])) or compute(*given)
    )
    first = train(config, tmp_path / "first", start_from=tiny_run)
    told = capsys.readouterr().err
    assert 'aggregation: the head "sqlova" is new' in told and "these are new: classify.0.weight" in told
    moved = {name.split(".")[1] for name in changed(first, Run(tiny_run))}
    assert moved == {"aggregation", "where_number", "where_operator", "where_value"}  # the last two know more operators
    assert sum(computed) <= 40

    computed.clear()
    assert not changed(first, train(config, tmp_path / "second", start_from=tiny_run)) and not computed
    damaged = next((tmp_path / "cache").glob("vectors/*/*"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert len(predict(train(config, tmp_path / "third", start_from=tiny_run), EXAMPLES)) == 6 and computed[0] == 1


def test_cached_features_are_rebuilt_when_damaged_or_when_their_code_changes(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setenv("NL2SQL_KIT_CACHE", str(tmp_path / "cache"))
    config = load_config(tiny_config)
    corpus, encoder = read_corpus(config), built(tiny_config).encoder
    epochs.EpochFeatures(config, corpus, encoder, 0)
    (path,) = tmp_path.glob("cache/features/*/*")
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:1000] + bytes(50) + whole[1050:]):
        path.write_bytes(damaged)
        epochs.EpochFeatures(config, corpus, encoder, 0)
        assert path.read_bytes() == whole
    monkeypatch.setattr("nl2sql_kit.system.sources.sha256_of", lambda path: "edited")
    epochs.EpochFeatures(config, corpus, encoder, 0)
    assert len(list(tmp_path.glob("cache/features/*/*"))) == 2


def test_the_manuals_examples_work(tiny_run, tmp_path):
    manual = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    assert all((RESEARCH / name).read_text() in manual for name in ("focal_head.py", "spider_study.json"))
    (tmp_path / "rules.py").write_text(
        next(code for code in re.findall(r"```python\n(.*?)```", manual, re.S) if "RMSprop" in code)
    )
    settings = {
        "plugins": [str(RESEARCH / "focal_head.py"), str(tmp_path / "rules.py")],
        "data": {"name": "sample", "questions": 96},
        "heads.aggregation.name": "focal",
        "training.optimizer.name": "rmsprop",
        "training.schedule.name": "halving",
    }
    study = json.loads((RESEARCH / "spider_study.json").read_text())
    first, last = read_lines(
        train(study["base"], tmp_path / "run", settings=settings, start_from=tiny_run).metrics_path
    )
    assert list(last["losses"]) == ["aggregation"] and last["loss"] < first["loss"]
    check_head(registry.aggregation.get("focal"))


def test_an_unrelated_head_takes_no_weight_that_shares_a_name_by_chance(tiny_run, tmp_path, capsys):
    config = {
        "data": {"name": "generated", "questions": 8},
        "heads": {"where_column": {"name": "sqlova", "hidden_size": 8}},  # like `light`, it has an output.bias
        "training": {"epochs": 1, "precision": "fp32"},
    }
    train(config, tmp_path / "run", start_from=tiny_run)
    assert 'where_column: the head "sqlova" is new.' in capsys.readouterr().err
