"""What a study runs again, and on which split."""

import json
import socket

import pytest

from nl2sql_kit import UserError, ablate, load
from nl2sql_kit.data.readers import SampleReader
from nl2sql_kit.studies.cluster import Cluster
from nl2sql_kit.system import sources

PLUGIN = """
from nl2sql_kit import registry
from head_scale import SCALE

@registry.aggregation.register("scaled")
class Scaled(registry.aggregation.get("light")):
    def score(self, state, given):
        assert SCALE
        return SCALE * super().score(state, given)
"""


@pytest.fixture
def study(tiny_config, tmp_path):
    (tmp_path / "scaled.py").write_text(PLUGIN)
    (tmp_path / "head_scale.py").write_text("SCALE = 1")
    variants = {"My head!": {"plugins": ["scaled.py"], "heads.aggregation.name": "scaled"}}
    (tmp_path / "study.json").write_text(json.dumps({"base": tiny_config.name, "seeds": [1], "variants": variants}))
    return tmp_path / "study.json"


def test_an_edit_reruns_the_trials_that_it_touches(cli, study, tmp_path, monkeypatch, capsys):
    command, sha256_of = ["ablate", study, "--out", tmp_path / "out"], sources.sha256_of
    cli(*command).ok()
    base, mine = sorted((tmp_path / "out" / "runs").iterdir())
    assert base.name.startswith("base-seed1-") and mine.name.startswith("my-head-seed1-")
    for edited, expected in (("light.py", "2 to run"), ("perturbations.py", "2 to run"), ("sqlova.py", "0 to run")):
        with monkeypatch.context() as patch:
            patch.setattr(
                sources, "sha256_of", lambda path, name=edited: "new" if path.name == name else sha256_of(path)
            )
            assert expected in cli(*command, "--dry-run").ok().err

    (tmp_path / "head_scale.py").write_text("SCALE = None")
    status, _, told = cli(*command)
    assert status == 1 and "1 to run" in told and "code has changed: head_scale" in told
    assert "My head!" not in (tmp_path / "out" / "report.csv").read_text()
    (tmp_path / "head_scale.py").write_text("SCALE = 2.5")
    assert "Training on" in cli(*command).ok().err
    load(mine, plugins=[tmp_path / "scaled.py"])
    assert 'the plugin "head_scale" has changed' in capsys.readouterr().err


def test_the_test_split_is_scored_with_the_same_runs(study, tmp_path, capsys):
    dev = ablate(study, tmp_path / "out").comparison
    capsys.readouterr()
    test = ablate(study, tmp_path / "out", split="test").comparison
    assert "Training on" not in capsys.readouterr().err
    assert (dev.split, test.split) == ("dev", "test")
    assert "test questions" in (tmp_path / "out" / "test" / "report.md").read_text()
    assert "dev questions" in (tmp_path / "out" / "report.md").read_text()
    question = json.dumps(SampleReader(questions=96).read("test")[0].question, ensure_ascii=False)
    assert sum(question in path.read_text() for path in tmp_path.glob("out/trials/*.jsonl")) == 2


def test_a_computer_outside_the_cluster_is_sent_to_the_client_port(tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.process_iter", lambda fields: [])
    with socket.create_server(("127.0.0.1", 0)) as head, pytest.raises(UserError, match=r"ray://127\.0\.0\.1:10001"):
        Cluster(f"127.0.0.1:{head.getsockname()[1]}", 1, 0).run(tmp_path, [])
