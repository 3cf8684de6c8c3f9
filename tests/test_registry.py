import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from nl2sql_kit import UserError, load, registry
from support import COMMAND, PLAYERS, ROOT, read_lines

# The tutorial's head, exactly as the manual prints it.
TUTORIAL_HEAD = re.search(
    r"```python\n(.*?)```", (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8"), re.DOTALL
)[1]


def run(*arguments, path=None, check=True, **options):
    environment = os.environ | ({"PYTHONPATH": str(path)} if path else {})
    return subprocess.run(arguments, env=environment, capture_output=True, text=True, check=check, **options)


def install(folder, name, entry_points, source=""):
    """What pip leaves behind for a package of one module."""
    (folder / f"{name}.py").write_text(source)
    (about := folder / f"{name}-1.0.dist-info").mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(entry_points)


def test_a_local_head_trains_and_is_never_run_unasked(cli, tiny_config, tmp_path, players_csv):
    marker, plugin = tmp_path / "was-run", tmp_path / "my_head.py"
    plugin.write_text(f"{TUTORIAL_HEAD}\nopen({str(marker)!r}, 'w').close()\n".replace("acme.", "local."))
    tiny_config.write_text(
        json.dumps(
            json.loads(tiny_config.read_text())
            | {"plugins": ["my_head.py"], "heads": {"aggregation": {"name": "local.per_column", "dropout": 0.2}}}
        )
    )
    cli("train", tiny_config, "--out", tmp_path / "run").ok()
    marker.unlink()
    refused = run(*COMMAND, "ask", tmp_path / "run", players_csv, "Who?", check=False)
    assert refused.returncode == 1 and not marker.exists()
    assert all(phrase in refused.stderr for phrase in ('"local.per_column"', "my_head.py", "--plugin"))
    page = load(tmp_path / "run", plugins=[plugin]).explain(PLAYERS, "Who scored 7 points?").html
    assert "no attention of their own: select_column, aggregation" in page


def test_installed_plugins_are_listed_and_bad_ones_named(tmp_path, tiny_config):
    group = "[nl2sql_kit_aggregation]\n"
    install(tmp_path, "good", f"{group}acme.per_column = good:PerColumnAggregation", TUTORIAL_HEAD)
    install(tmp_path, "broken", f"{group}acme.broken = broken:Head", "raise RuntimeError('oops')")
    install(tmp_path, "shadow", f"{group}sqlova = shadow:Head\ntwin = shadow:Head")
    install(tmp_path, "twin", f"{group}twin = twin:Head")
    listed = json.loads(run(*COMMAND, "plugins", "--json", path=tmp_path).stdout)
    assert {name: about["origin"] for name, about in listed["aggregation"].items()} == {
        "acme.per_column": "good 1.0",
        "light": "built in",
        "sqlova": "built in",
    }
    assert listed["aggregation"]["acme.per_column"]["options"]["dropout"]["default"] == 0.1
    broken, shadow, twins = listed["problems"]
    assert "broken 1.0" in broken and "oops" in broken
    assert "shadow 1.0" in shadow and "built in" in shadow
    assert "shadow 1.0 and twin 1.0" in twins
    run(
        *COMMAND,
        "train",
        tiny_config,
        "--set",
        "heads.aggregation.name=acme.per_column",
        "--out",
        tmp_path / "run",
        path=tmp_path,
    )
    assert "head.aggregation.classify.1.weight" in (tmp_path / "run" / "model.safetensors").read_bytes()[
        :50_000
    ].decode(errors="ignore")


def test_the_table_of_plugins(cli):
    assert re.search(r"decoder +execution_guided +built in +beam_size=4", cli("plugins").ok().out)


def test_names_cannot_be_taken_twice_or_by_the_wrong_kind():
    with pytest.raises(UserError, match='cannot be called "light"'):
        registry.aggregation.register("light")(registry.aggregation.get("sqlova"))
    with pytest.raises(UserError, match=r"subclass of nl2sql_kit\.AggregationHead"):
        registry.aggregation.register("other")(registry.select_column.get("light"))


def test_the_example_package_installs_passes_its_checks_and_trains(tmp_path):
    source, site = shutil.copytree(ROOT / "examples" / "plugin", tmp_path / "source"), tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, source)
    shutil.rmtree(source / "acme_parts")
    assert "3 passed" in run(sys.executable, "-m", "pytest", "test_parts.py", path=site, cwd=source).stdout
    run(*COMMAND, "train", source / "config.json", "--out", tmp_path / "run", path=site)
    first, *_, last = read_lines(tmp_path / "run" / "metrics.jsonl")
    assert last["loss"] < first["loss"] and last["dev"]["lf_accuracy"] > 0.1
