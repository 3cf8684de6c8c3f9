import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from nl2sql_kit.cli import main
from nl2sql_kit.system.files import cache_folder
from support import MINILM, PLAYERS_CSV, ROOT, unavailable

pytest_plugins = ["studio"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a slow fixture go to one worker, so that it is built once."""
    for item in items:
        for fixture in {"sample_run", "server"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(fixture))


@pytest.fixture(scope="session", autouse=True)
def users_cache(tmp_path_factory):
    """Gives the tests a cache of their own, and returns the real one."""
    real = cache_folder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NL2SQL_KIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("NL2SQL_KIT_LABEL_STUDIO", str(tmp_path_factory.mktemp("no-server")))
        patch.delenv("LABEL_STUDIO_URL", raising=False)
        patch.delenv("LABEL_STUDIO_API_KEY", raising=False)
        yield real


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(os.environ.get("NL2SQL_KIT_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        unavailable("needs WikiSQL and SQLova's result.tsv; see docs/architecture.md for NL2SQL_KIT_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def wikisql(reference_data):
    return reference_data / "wikisql"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def ok(self):
        assert self.status == 0, self.err
        return self

    def fails_with(self, *phrases):
        assert self.status == 1
        assert "Traceback" not in self.err
        for phrase in phrases:
            assert phrase in self.err


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return Result(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def players_csv(tmp_path):
    path = tmp_path / "my-players.csv"
    path.write_text(PLAYERS_CSV, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A real BERT checkpoint, small enough to train in a moment."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("tiny-bert")
    torch.manual_seed(0)
    config = transformers.BertConfig(hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=64)
    transformers.BertForPreTraining(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(MINILM).save_pretrained(folder)
    return folder


def tiny_values(tiny_bert):
    return {
        "data": {"name": "sample", "questions": 96},
        "encoder": {"name": "content", "model": str(tiny_bert), "dropout": 0.1},
        "training": {"epochs": 1, "batch_size": 16, "precision": "fp32"},
    }


@pytest.fixture
def tiny_config(tiny_bert, tmp_path):
    (tmp_path / "tiny.json").write_text(json.dumps(tiny_values(tiny_bert)))
    return tmp_path / "tiny.json"


@pytest.fixture(scope="session")
def tiny_run(tiny_bert, tmp_path_factory):
    """`tiny_config`, trained. It has learned next to nothing. Copy it before changing it."""
    import nl2sql_kit

    return nl2sql_kit.train(tiny_values(tiny_bert), tmp_path_factory.mktemp("runs") / "tiny").folder


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    """The repository's config.json, trained in full."""
    from nl2sql_kit.config.loading import load_config
    from nl2sql_kit.training import train

    return train(load_config(ROOT / "config.json"), tmp_path_factory.mktemp("runs") / "sample").folder


@pytest.fixture(scope="session")
def assistant():
    import nl2sql_kit

    return nl2sql_kit.load()


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        unavailable("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def new_page(browser):
    """Opens tabs that share no login, and that fail the test if injected script opens a dialog."""
    contexts, dialogs = [], []

    def open_tab():
        contexts.append(context := browser.new_context(viewport={"width": 1500, "height": 1000}))
        context.set_default_timeout(60_000)
        context.route(
            lambda url: "/heidi-tips" in url or not url.startswith(("http://127.0.0.1", "file:")),
            lambda route: route.abort(),
        )
        tab = context.new_page()
        tab.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
        return tab

    yield open_tab
    for context in contexts:
        context.close()
    assert "alert" not in dialogs


@pytest.fixture
def page(new_page):
    return new_page()
