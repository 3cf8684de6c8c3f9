import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import product

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nl2sql_kit import load
from nl2sql_kit.config.loading import load_config
from nl2sql_kit.data.questions import write_split
from nl2sql_kit.data.readers import SampleReader
from nl2sql_kit.model.runs import Run
from nl2sql_kit.training import epochs, train
from nl2sql_kit.training.corpus import read_corpus
from nl2sql_kit.training.environment import new_accelerator
from nl2sql_kit.training.epochs import EpochFeatures
from nl2sql_kit.training.initial import new_model
from nl2sql_kit.training.loop import Trainer
from nl2sql_kit.training.optimizer import Optimizer
from support import COMMAND, PLAYERS, example, free_port, read_lines

NO_DROPOUT = {"encoder.dropout": 0.0}
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def weights(folder):
    return load_file(folder / "model.safetensors")


def trained(config, folder, **overrides):
    return train(load_config(config, overrides), folder).folder


def assert_close(first, second):
    # Adam turns rounding noise into whole steps for the few weights whose true gradient is zero.
    differences = torch.cat([(first[name] - second[name]).abs().flatten() for name in first if "word_emb" not in name])
    assert (differences < 1e-5).float().mean() > 0.99


def test_the_sample_learns_and_its_run_describes_itself(sample_run):
    about, metrics = Run(sample_run).about, read_lines(sample_run / "metrics.jsonl")
    assert about["best"]["dev"]["lf_accuracy"] == max(each["dev"]["lf_accuracy"] for each in metrics) > 0.8
    assert (about["format"], about["finished"], about["seed"]) == (1, True, 1)
    assert "demonstration" in about["notice"] and "init fast" in about["notice"]
    assert len(read_lines(sample_run / "dev_predictions.jsonl")) == about["examples"]["dev"]
    assert {path.suffix for path in sample_run.rglob("*.*") if path.name != ".lock"} <= {
        ".json",
        ".jsonl",
        ".md",
        ".safetensors",
        ".txt",
    }


def test_seeds_reproduce(tiny_config, tmp_path):
    first, second, other = (
        weights(trained(tiny_config, tmp_path / name, seed=seed)) for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert not all(torch.equal(first[name], other[name]) for name in first)


# Dies without warning just before its Nth rename: a file is written in full, but is not yet in place.
KILLED = """
import os, pathlib, sys
from nl2sql_kit.cli import main
target, count, replace = sys.argv.pop(1), int(sys.argv.pop(1)), pathlib.Path.replace
def dying(self, path):
    global count
    count -= path.name == target
    return replace(self, path) if count else os._exit(9)
pathlib.Path.replace = dying
main()
"""


def test_a_run_killed_while_saving_resumes_to_the_same_weights(cli, tiny_config, tmp_path):
    settings = [
        "training.epochs=2",
        "training.checkpoint_seconds=0",
        "training.augment.value_absent=0.5",
        "heads.where_number.name=sqlova",
    ]
    arguments = [
        "train",
        tiny_config,
        "--resume",
        *(part for setting in settings for part in ("--set", setting)),
        "--out",
    ]
    cli(*arguments, tmp_path / "whole").ok()
    for moment in (("checkpoint.safetensors", "3"), ("model.safetensors", "1"), ("checkpoint.safetensors", "4")):
        assert (
            subprocess.run(
                [sys.executable, "-c", KILLED, *moment, *arguments, tmp_path / "broken"], check=False
            ).returncode
            == 9
        )
    cli(*arguments, tmp_path / "broken").ok()
    for name in ("model.safetensors", "dev_predictions.jsonl"):
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "broken" / name).read_bytes()
    whole, broken = (
        [each["loss"] for each in read_lines(tmp_path / name / "metrics.jsonl")] for name in ("whole", "broken")
    )
    assert whole == broken
    assert not list((tmp_path / "broken").glob("*.partial"))


def test_a_snapshot_predicts_with_the_latest_weights_and_leaves_its_run_alone(cli, tiny_config, tmp_path, monkeypatch):
    def stop(*_):
        raise InterruptedError

    run, snapshot = tmp_path / "run", tmp_path / "snapshot"
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(Trainer, "_finish_epoch", stop)
        trained(tiny_config, run, **{"training.checkpoint_seconds": 0})
    checkpoint = Run(run).checkpoint_path.rename(tmp_path / "checkpoint")
    cli("snapshot", run, "--out", snapshot).fails_with("no checkpoint yet")
    Run(run).checkpoint_path.write_bytes(checkpoint.read_bytes()[:1000])
    cli("snapshot", run, "--out", snapshot).fails_with("damaged")
    checkpoint.replace(Run(run).checkpoint_path)

    assert "after 6 updates" in cli("snapshot", run, "--out", snapshot).ok().err
    cli("snapshot", run, "--out", snapshot).fails_with("already exists")
    assert "already finished" in cli("train", tiny_config, "--out", snapshot, "--resume").ok().err
    cli("train", tiny_config, "--out", run, "--resume").ok()
    cli("snapshot", run, "--out", tmp_path / "late").fails_with("is finished")
    assert Run(snapshot).weights_path.read_bytes() == Run(run).weights_path.read_bytes()
    early, final, question = load(snapshot), load(run), "Which team is Bo Lind on?"
    assert early.ask(PLAYERS, question) == final.ask(PLAYERS, question)
    assert "snapshot after 6 updates" in early.notice


def test_a_run_is_never_overwritten_and_a_conflict_names_both_values(cli, tiny_config, tmp_path):
    run = trained(tiny_config, tmp_path / "run")
    before = (run / "model.safetensors").read_bytes()
    cli("train", tiny_config, "--out", run).fails_with("--resume")
    cli("train", tiny_config, "--out", tmp_path).fails_with("other files")
    cli("train", tiny_config, "--out", run, "--resume", "--set", "seed=5").fails_with("seed is 5 now", "with 1")
    cli("train", tiny_config, "--out", tmp_path / "next", "--from", run, "--set", "encoder.layers=2").fails_with(
        "encoder.layers is 2", "but 1"
    )
    assert (run / "model.safetensors").read_bytes() == before


def test_accumulation_equals_a_larger_batch(tiny_config):
    config, results = load_config(tiny_config, NO_DROPOUT), []
    corpus = read_corpus(config)
    for batches in ([list(range(12))], [list(range(5)), list(range(5, 12))]):
        trainer = Trainer(config, corpus, new_model(config, corpus), new_accelerator(config))
        loss = trainer.update(EpochFeatures(config, corpus, trainer.model.encoder, 0), batches, 0)
        results.append((loss.total, trainer.model.state_dict()))
    assert results[0][0] == pytest.approx(results[1][0], rel=1e-5)
    assert_close(results[0][1], results[1][1])


def launch_two(*arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": LOOPBACK}
    subprocess.run([*launcher, f"--master-port={free_port()}", *arguments], check=True, env=environment, timeout=300)


def test_two_processes_match_one(tiny_config, tmp_path):
    # The last batch has one example, so that a process has nothing to do, and dev has an odd number.
    overrides = NO_DROPOUT | {"data.questions": 105, "training.batch_size": 13}
    alone = trained(tiny_config, tmp_path / "one", **overrides)
    settings = [part for key, value in overrides.items() for part in ("--set", f"{key}={value}")]
    launch_two(*COMMAND[1:], "train", tiny_config, "--out", tmp_path / "two", *settings)
    assert Run(tmp_path / "two").about["device"]["processes"] == 2
    assert_close(weights(alone), weights(tmp_path / "two"))
    one, two = (
        [(each["nlu"], each["query"]) for each in read_lines(run / "dev_predictions.jsonl")]
        for run in (alone, tmp_path / "two")
    )
    assert one == two
    assert [question for question, _ in two] == [each.question for each in SampleReader(questions=105).read("dev")]


TWO_RUNS = """
import atexit, gc, os, sys
from pathlib import Path

config, folder = sys.argv[1], Path(sys.argv[2])

def note_threads():
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    (folder / f"threads of {os.environ['RANK']}").write_text("".join(names))

atexit.register(note_threads)  # the first in, so the last to run
gc.disable()  # or a collection might happen to free what holds the group
import nl2sql_kit

for name in ("first", "second", "second"):
    assert nl2sql_kit.train(config, folder / name, resume=True).about["finished"]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_processes_finish_runs_together_and_leave_no_thread_to_abort_their_exit(tiny_config, tmp_path):
    (tmp_path / "program.py").write_text(TWO_RUNS)
    launch_two(tmp_path / "program.py", tiny_config, tmp_path)
    for rank in (0, 1):
        assert "gloo" not in (tmp_path / f"threads of {rank}").read_text()


def test_a_callers_process_group_is_left_open(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", LOOPBACK)
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    trained(tiny_config, tmp_path / "run")
    assert torch.distributed.is_initialized()
    torch.distributed.destroy_process_group()


def test_rates_warm_up_and_decay(tiny_config):
    config = load_config(tiny_config, {"training.warmup": 0.2})
    optimizer = Optimizer(new_model(config, read_corpus(config)), config.training, 10)
    assert [optimizer.rate_share(update) for update in (0, 1, 2, 6, 9)] == [0.5, 1, 1, 0.5, 0.125]


def test_an_unaligned_value_is_counted_and_its_example_kept(cli, tiny_config, tmp_path):
    examples = [
        example("Who plays for the foxes?", 0, 0, [[1, 0, "Red Foxes"]]),
        example("Who scored 7?", 0, 0, [[2, 0, 7]]),
    ]
    write_split(tmp_path / "data", "train", examples)
    data = json.dumps({"name": "wikisql", "path": str(tmp_path / "data")})
    assert (
        "1 values not aligned" in cli("train", tiny_config, "--set", f"data={data}", "--out", tmp_path / "run").ok().err
    )
    assert Run(tmp_path / "run").about["examples"]["train"] == 2
    (tmp_path / "data" / "train.jsonl").write_text('{"table_id": "1-100-2", "question": "?"}')
    cli("train", tiny_config, "--set", f"data={data}", "--out", tmp_path / "other").fails_with("line 1", "1-100-2")


def test_held_out_tables_are_never_trained_on(tiny_config):
    corpus = read_corpus(load_config(tiny_config, {"training.held_out_share": 0.3}))
    assert corpus.held_out and len(corpus.train) + len(corpus.held_out) == 96
    assert not {each.table.id for each in corpus.train} & {each.table.id for each in corpus.held_out}


def test_features_are_cached_and_batched_by_length(tiny_config, monkeypatch):
    config = load_config(tiny_config, {"data.questions": 600})
    corpus = read_corpus(config)
    encoder, calls = new_model(config, corpus).encoder, []
    EpochFeatures(config, corpus, encoder, 0)
    featurize = encoder.featurize
    monkeypatch.setattr(encoder, "featurize", lambda *arguments: calls.append(1) or featurize(*arguments))
    cached = EpochFeatures(config, corpus, encoder, 1)
    batches = cached.batches(16)
    assert len(calls) < 300
    assert sorted(position for batch in batches for position in batch) == list(range(600))
    assert torch.cat([cached.load(batch, "cpu")[0].token_mask.flatten() for batch in batches]).float().mean() > 0.95


def test_a_stalled_run_holds_up_no_other_and_old_features_go(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setenv("NL2SQL_KIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(epochs, "_EPOCHS_KEPT", 2)
    config = load_config(tiny_config, {"training.augment.lower_case": 0.5})
    corpus = read_corpus(config)
    encoder, build = new_model(config, corpus).encoder, epochs._dataset

    def stalled(*arguments):
        monkeypatch.setattr(epochs, "_dataset", build)
        others = [pool.submit(EpochFeatures, config, corpus, encoder, epoch) for epoch in (1, 2)]
        assert not wait(others, timeout=120).not_done
        return build(*arguments)

    monkeypatch.setattr(epochs, "_dataset", stalled)
    with ThreadPoolExecutor(1) as pool:
        EpochFeatures(config, corpus, encoder, 0)
    assert sum(path.is_dir() for path in (tmp_path / "cache" / "features").iterdir()) == 2


def test_a_frozen_encoder_stays_as_it_was(tiny_config, tiny_bert, tmp_path):
    after = weights(trained(tiny_config, tmp_path / "run", **{"encoder.freeze": True}))
    before = load_file(tiny_bert / "model.safetensors")
    for name in ("encoder.layer.1.output.dense.weight", "embeddings.word_embeddings.weight"):
        assert torch.equal(after[f"encoder.transformer.{name}"], before[f"bert.{name}"])


@pytest.mark.parametrize(("encoder", "first"), list(product(["transformer", "content"], [0, 1])))
def test_parts_mix(tiny_config, tiny_bert, tmp_path, encoder, first):
    from nl2sql_kit.config.components import Component
    from nl2sql_kit.slots import CORE_SLOTS

    heads = {f"heads.{slot}.name": ("light", "sqlova")[(index + first) % 2] for index, slot in enumerate(CORE_SLOTS)}
    original = (
        {"training.loss_scaling": "original", "training.operator_feeding": "predicted", "training.accumulation": 4}
        if first
        else {}
    )
    run = Run(
        trained(tiny_config, tmp_path / "run", encoder={"name": encoder, "model": str(tiny_bert)}, **heads, **original)
    )
    for decoder in ("greedy", "execution_guided", "joint", "consensus"):
        (prediction,) = run.predictor(decoder=Component(name=decoder)).predict([example("Who scored 7?")])
        assert max(prediction.query.columns) < len(PLAYERS.header) and 0 < prediction.confidence < 1


def test_ask_keeps_what_a_ranking_decoder_fitted(tiny_config, tmp_path):
    run = trained(tiny_config, tmp_path / "run", **{"decoder.name": "consensus", "training.held_out_share": 0.5})
    fitted = json.loads((run / "decoder.json").read_text())["penalties"]
    decoder = load(run).predictor.decoder
    assert "unused_cells" in fitted and fitted != decoder.unfitted
    assert decoder.penalties == list(fitted.values())


def test_metrics_reach_tensorboard(tiny_config, tmp_path):
    run = trained(tiny_config, tmp_path / "run", **{"training.trackers": ["tensorboard"], "training.batch_size": 3})
    events = EventAccumulator(str(run / "logs")).Reload()
    assert [each.step for each in events.Scalars("train/loss")] == [25]
    assert events.Scalars("dev/ex")[0].value == pytest.approx(Run(run).about["best"]["dev"]["ex_accuracy"])


def test_a_moved_run_needs_no_hub_but_a_new_one_says_so(sample_run, players_csv, tmp_path):
    shutil.copytree(sample_run, tmp_path / "moved")
    offline = {
        "env": os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")},
        "capture_output": True,
        "text": True,
    }
    asked = subprocess.run(
        [*COMMAND, "ask", tmp_path / "moved", players_csv, "Which team is Bo Lind on?", "--json"], check=True, **offline
    )
    assert json.loads(asked.stdout)["answer"] == ["Blue Owls"]
    failed = subprocess.run(
        [*COMMAND, "train", sample_run / "config.json", "--out", tmp_path / "new"], check=False, **offline
    )
    assert failed.returncode == 1 and "could not be loaded" in failed.stderr and "Traceback" not in failed.stderr
