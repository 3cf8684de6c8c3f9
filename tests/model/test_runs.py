import json
import os
import resource
import shutil
import subprocess
import sys

import huggingface_hub
import pytest

from nl2sql_kit import UserError, load, train
from nl2sql_kit.encoders.pretrained import revision_of
from nl2sql_kit.model.packing import pack
from nl2sql_kit.model.runs import Run
from nl2sql_kit.model.tensors import save_tensors
from nl2sql_kit.pretrained import locate_run
from nl2sql_kit.system.files import write_text
from support import MINILM


@pytest.fixture(params=["trained", "packed"])
def run(request, tiny_run, tmp_path):
    if request.param == "packed":
        pack(Run(tiny_run), tmp_path / "run")
    else:
        shutil.copytree(tiny_run, tmp_path / "run")
    return Run(tmp_path / "run")


def test_zeroed_weights_are_refused(run):
    load(run)
    whole = run.weights_path.read_bytes()
    run.weights_path.write_bytes(whole[:-1000] + bytes(1000))
    with pytest.raises(UserError, match=r"model\.safetensors is damaged"):
        load(run)


def test_a_lost_tokenizer_is_noticed_with_or_without_checksums(run):
    (run.encoder_folder / "tokenizer.json").unlink()
    for about in (run.about, {key: value for key, value in run.about.items() if key != "checksums"}):
        run.about_path.write_text(json.dumps(about))
        with pytest.raises(UserError, match=r"tokenizer\.json is missing"):
            load(run)


def test_a_run_has_readable_weights_and_a_card_that_names_no_folder(run, tiny_bert):
    assert run.weights_path.stat().st_mode == run.about_path.stat().st_mode
    card = huggingface_hub.ModelCard.load(run.card_path)
    assert card.data.library_name == "nl2sql-kit" and "On the 12 dev questions" in card.text
    assert str(tiny_bert.parent) not in card.content


def test_the_encoders_revision_is_a_commit(tiny_bert):
    assert len(revision_of(MINILM)) == 40 and revision_of(str(tiny_bert)) == ""


def test_what_a_killed_writer_left_goes_with_the_next_write(tmp_path):
    program = """
import os, pathlib, sys
from nl2sql_kit.system.files import atomic
with atomic(pathlib.Path(sys.argv[1])) as scratch:
    scratch.with_name(".tmpLibrary").write_text("half")
    os._exit(9)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "weights"], check=False)
    assert len(os.listdir(tmp_path)) == 1
    write_text(tmp_path / "weights", "whole")
    assert os.listdir(tmp_path) == ["weights"]


def test_a_full_disk_is_an_error_and_loses_nothing(tiny_run, tiny_config, tmp_path):
    weights, limits = Run(tiny_run).weights(), resource.getrlimit(resource.RLIMIT_FSIZE)
    (out := tmp_path / "out").mkdir()
    (out / "old").write_text("old")
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))
    try:
        with pytest.raises(UserError, match="could not be written"):
            save_tensors(out / "old", weights)
        with pytest.raises(UserError, match="Check the disk"):
            train(tiny_config, tmp_path / "run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(out) == ["old"] and (out / "old").read_text() == "old"
    load(train(tiny_config, tmp_path / "run", resume=True))


def test_a_run_loads_by_its_name_on_the_hub(tiny_run, tiny_config, tmp_path, monkeypatch):
    """The hub's client is offline here, with the run in its cache."""
    repository, commit = tmp_path / "hub" / "models--acme--tables", "a" * 40
    shutil.copytree(tiny_run, repository / "snapshots" / commit)
    write_text(repository / "refs" / "main", commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    assert load("acme/tables").notice == load(f"acme/tables@{commit}").notice == Run(tiny_run).about["notice"]
    assert train(tiny_config, "next", start_from="acme/tables").config.training.start_from == "acme/tables"
    with pytest.raises(UserError, match="did not supply one"):
        load("acme/absent")
    assert [str(locate_run(name)) for name in ("runs/typo", "hub/typo")] == ["runs/typo", "hub/typo"]
