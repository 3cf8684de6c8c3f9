"""A review project of release 0.1.0: two scripted accounts filled it in on Label Studio 1.23.2."""

import json
from pathlib import Path

STORED = Path(__file__).parent / "format1" / "review"


def assert_same_as_stored(folder):
    for name in ("train.jsonl", "train.tables.jsonl"):
        assert (folder / name).read_text() == (STORED / name).read_text()
    found, stored = (json.loads((each / "review.json").read_text()) for each in (folder, STORED))
    assert found["summary"].items() >= stored["summary"].items()
    for task, stored_task in zip(found["tasks"], stored["tasks"], strict=True):
        for opinion, stored_opinion in zip(task.pop("opinions"), stored_task.pop("opinions"), strict=True):
            assert opinion.items() >= stored_opinion.items()
        assert task.items() >= stored_task.items()


def test_an_export_gives_its_stored_labels(cli, tmp_path):
    cli(
        "annotate", "pull", "--export", STORED / "export.json", "--tables", STORED / "squad.csv", "--out", tmp_path
    ).ok()
    assert_same_as_stored(tmp_path)
