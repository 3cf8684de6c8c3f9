import csv
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from nl2sql_kit import Table
from nl2sql_kit.evaluation.comparison import Outcome, compare_variants
from nl2sql_kit.evaluation.intervals import bootstrap_by_group
from nl2sql_kit.studies.report import write_reports
from support import COMMAND, example, free_port, query, write_set

# A head that counts its training batches in a file. It fails, or dies once with its whole process, on request.
MOODY = """
import os, pathlib, signal
from nl2sql_kit import registry

class Moody(registry.aggregation.get("light")):
    def __init__(self, *, input_size: int, mood: str, diary: str) -> None:
        super().__init__(input_size=input_size)
        self.mood, self.diary = mood, pathlib.Path(diary)

    def prepare(self, encoding):
        if self.training:
            with self.diary.open("a") as stream:
                stream.write(".")
            if self.mood == "fail":
                raise RuntimeError("a bad day")
            self.diary.with_name("gpus").write_text(os.environ.get("CUDA_VISIBLE_DEVICES", "all"))
            if len(self.diary.read_text()) == 4:
                os.kill(os.getpid(), signal.SIGKILL)
        return super().prepare(encoding)

registry.aggregation.register("moody")(Moody)
"""


@pytest.fixture
def study(tiny_config, tmp_path):
    def write(mood=None, **values):
        if mood:
            (tmp_path / "moody.py").write_text(MOODY)
            head = {"name": "moody", "mood": mood, "diary": str(tmp_path / "diary")}
            values["variants"] = {"moody": {"plugins": ["moody.py"], "heads.aggregation": head}} | values.get(
                "variants", {}
            )
        (tmp_path / "study.json").write_text(
            json.dumps({"base": tiny_config.name, "seeds": [1], "set": {"training.checkpoint_seconds": 0}} | values)
        )
        return ["ablate", tmp_path / "study.json", "--out", tmp_path / "out"]

    return write


def reported(folder):
    return {each["name"]: each for each in json.loads((folder / "out" / "report.json").read_text())["variants"]}


def test_a_dry_run_lists_the_trials_and_writes_nothing(cli, study, tmp_path):
    listed = cli(*study(seeds=[1, 2], variants={"frozen": {"encoder.freeze": True}}), "--dry-run").ok().out
    assert (listed.count("base"), listed.count("frozen")) == (2, 2)
    assert not (tmp_path / "out").exists()


def test_decoders_share_a_training_and_nothing_is_redone(cli, study, tmp_path):
    command = study(
        seeds=[1, 2], variants={"frozen": {"encoder.freeze": True}}, grid={"decoder.name": ["greedy", "joint"]}
    )
    assert "8 trials; 6 to run, from 4 trainings" in cli(*command).ok().err
    variants = reported(tmp_path)
    assert list(variants) == ["base", "frozen", "decoder.name=greedy", "decoder.name=joint"]
    assert variants["decoder.name=joint"]["ex"]["difference"]["mean"] == 0
    stamps = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").glob("[rt][ur]*/**/*")}
    assert "0 to run" in cli(*command).ok().err
    assert stamps and stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_the_shipped_study_plans_its_trials(cli, tiny_bert, tmp_path):
    cli("init", "study", "--out", tmp_path / "study.json").ok()
    small = ['data={"name": "sample", "questions": 96}', f"encoder.model={tiny_bert}", "training.train_share=1"]
    options = [part for setting in small for part in ("--set", setting)]
    result = cli("ablate", tmp_path / "study.json", "--dry-run", "--out", tmp_path / "out", *options).ok()
    assert "21 trials; 21 to run, from 15 trainings" in result.err


def test_every_trial_is_checked_first(cli, study, tmp_path):
    cli(*study(variants={"fine": {}, "last": {"encoder.layers": 9}})).fails_with('variant "last"', "encoder.layers")
    cli(*study(variants={"typo": {"training.epoch": 1}})).fails_with('variant "typo"', "training.epoch")
    cli(*study(variants={"other dev": {"data.questions": 200}})).fails_with("same dev split")
    assert not (tmp_path / "out").exists()


def test_a_failed_trial_is_reported_and_the_rest_run(study, tmp_path):
    result = subprocess.run(
        [*COMMAND, *study("fail", variants={"after": {"encoder.freeze": True}})],
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1 and "moody, seed 1: RuntimeError: a bad day" in result.stderr
    assert list(reported(tmp_path)) == ["base", "after"]
    assert "a bad day" in (tmp_path / "out" / "report.html").read_text()


def test_a_killed_study_resumes(study, tmp_path):
    command = [*COMMAND, *study("die")]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert "1 to run" in subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert len((tmp_path / "diary").read_text()) == 6 + 1  # six batches, of which only the fatal one is repeated
    assert list(reported(tmp_path)) == ["base", "moody"]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def ray_address():
    port, client_port = free_port(), free_port()
    environment = os.environ | {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps Ray on the loopback address
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(16),
    }
    # A short folder, as the paths of Ray's sockets must be.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        options = [
            "--head",
            "--block",
            f"--port={port}",
            f"--ray-client-server-port={client_port}",
            "--num-cpus=2",
            "--include-dashboard=false",
            "--disable-usage-stats",
            "--node-ip-address=127.0.0.1",
            f"--temp-dir={folder}",
            "--object-store-memory=100000000",
        ]
        head = subprocess.Popen(
            [Path(sys.executable).with_name("ray"), "start", *options], env=environment, stdout=subprocess.DEVNULL
        )
        for _ in range(240):
            if head.poll() is not None or is_listening(client_port):
                break
            time.sleep(0.5)
        yield f"ray://127.0.0.1:{client_port}", environment
        for process in [*psutil.Process(head.pid).children(recursive=True), head]:
            process.kill()
        head.wait()


def test_ray_finishes_a_trial_whose_worker_is_killed(study, tmp_path, ray_address):
    address, environment = ray_address
    subprocess.run([*COMMAND, *study("die"), "--ray", address, "--cpus", "1"], check=True, env=environment, timeout=600)
    assert len((tmp_path / "diary").read_text()) == 6 + 1
    assert list(reported(tmp_path)) == ["base", "moody"]
    assert json.loads(next((tmp_path / "out" / "runs").glob("*/run.json")).read_text())["device"]["threads"] == 1
    assert (tmp_path / "gpus").read_text() == ""


def test_an_aborted_connection_is_tried_again(cli, study, monkeypatch):
    attempts = []

    def abort(**options):
        attempts.append(options["address"])
        raise ConnectionAbortedError("Starting Ray client server failed")

    monkeypatch.setattr("ray.init", abort)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"ray://127.0.0.1:{server.getsockname()[1]}"
        cli(*study(), "--ray", address).fails_with("Starting Ray client server failed")
    assert attempts == [address] * 4


def test_a_cluster_that_is_down(cli, study):
    cli(*study(), "--ray", f"127.0.0.1:{free_port()}").fails_with("no Ray cluster answers")


def test_resampling_by_table_widens_the_interval():
    values = np.repeat([0, 1] * 10, 50)
    by_table, by_question = (
        np.ptp(bootstrap_by_group(values, groups)) for groups in (np.arange(1000) // 50, range(1000))
    )
    assert by_question == pytest.approx(2 * 1.96 * 0.5 / 1000**0.5, rel=0.1)
    assert by_table == pytest.approx(2 * 1.96 * 0.5 / 20**0.5, rel=0.15)


GOLD = (0, 0, [[1, 0, 5]])
EXAMPLES = [
    example(f"<b>{index}</b>", *GOLD, table=Table(str(index), ["A", "B"], ["real"] * 2, [[1, 5], [2, 6]]))
    for index in range(40)
]


def outcome(seed, *wrong):
    return Outcome([query(*parts) for parts in [*wrong, *[GOLD] * (40 - len(wrong))]], seed)


def test_means_spreads_gains_and_changes():
    faults = [
        (1, 0, [[1, 0, 5]]),
        (0, 3, [[1, 0, 5]]),
        (0, 0, []),
        (0, 0, [[0, 0, 5]]),
        (0, 0, [[1, 1, 5]]),
        (0, 0, [[1, 0, 6]]),
        (1, 3, []),
    ]
    outcomes = {
        "base": [outcome(1), outcome(2)],
        "worse": [outcome(1, *faults), outcome(2, *faults * 2)],
        "mixed": [outcome(1, *faults * 3), outcome(2)],
    }
    _, worse, mixed = compare_variants(EXAMPLES, outcomes).variants
    assert (worse.lf.mean, worse.lf.spread) == pytest.approx((1 - 10.5 / 40, 7 / 40 / 2**0.5))
    assert list(worse.gain_if_right.values()) == pytest.approx([1.5 / 40] * 6)
    assert (worse.broke.count, worse.fixed.count, worse.lf.difference.supported) == (7, 0, True)
    assert mixed.lf.difference.interval[1] < 0 and not mixed.lf.difference.supported


@pytest.mark.parametrize("faults_in_second_seed", [0, 20])
def test_a_plot_colours_only_what_the_table_stars(tmp_path, faults_in_second_seed):
    worse = [outcome(1, *[(1,)] * 20), outcome(2, *[(1,)] * faults_in_second_seed)]
    write_reports(tmp_path, compare_variants(EXAMPLES, {"base": [outcome(1), outcome(2)], "worse": worse}))
    starred, blue = "]*" in (tmp_path / "report.md").read_text(), "#2f6fde" in (tmp_path / "lf.svg").read_text()
    assert starred == blue == bool(faults_in_second_seed)


def test_names_stay_text_in_every_format(tmp_path, page):
    name = "=1|<img src=x onerror=alert(1)> $a_b$ 5% \\x"
    write_reports(tmp_path, compare_variants(EXAMPLES, {"base": [outcome(1)], name: [outcome(1, (1,))]}))
    assert r"\$a\_b\$ 5\% \textbackslash{}x" in (tmp_path / "report.tex").read_text()
    assert r"=1\|\<img" in (tmp_path / "report.md").read_text()
    assert [row["variant"] for row in csv.DictReader((tmp_path / "report.csv").read_text().splitlines())] == [
        "base",
        f"'{name}",
    ]
    page.goto((tmp_path / "report.html").as_uri())
    page.locator("summary").last.click()
    assert name in page.inner_text("body") and "<b>0</b>" in page.inner_text("body")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]


def test_any_two_prediction_files_can_be_compared(cli, tmp_path):
    gold, tables, first = write_set(tmp_path / "a", EXAMPLES)
    _, _, second = write_set(tmp_path / "b", EXAMPLES, outcome(0, *[(1,)] * 10).queries)
    assert "-25.0" in cli("compare", gold, first, second, "--tables", tables, "--out", tmp_path / "report").ok().out
    assert (tmp_path / "report" / "report.html").exists()
