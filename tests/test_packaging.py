import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from support import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet"]
QUICKLY = ["--no-deps", "--no-build-isolation"]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A git repository of the working tree, with its symlinks as plain files, as on Windows."""
    folder = tmp_path_factory.mktemp("checkout")
    listed = subprocess.run(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    for name in listed.stdout.splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_symlink():
            (folder / name).write_text(os.readlink(ROOT / name))
        elif (ROOT / name).exists():
            shutil.copy(ROOT / name, folder / name)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All"],
    ):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_inits_and_trains(checkout, tiny_bert, tmp_path, source):
    target = f"git+{checkout.as_uri()}"
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *QUICKLY, "--wheel-dir", tmp_path, checkout], check=True)
        (target,) = tmp_path.glob("*.whl")
        packed = {name for name in zipfile.ZipFile(target).namelist() if ".dist-info" not in name}
        folders = [
            (f"{folder}/", names)
            for folder, _, names in os.walk(ROOT / "nl2sql_kit", followlinks=True)
            if "__pycache__" not in folder
        ]
        assert packed == {os.path.relpath(folder + name, ROOT) for folder, names in folders for name in names}
    subprocess.run([*PIP, "install", *QUICKLY, "--target", tmp_path / "site", target], check=True)
    outside = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        "check": True,
        "capture_output": True,
        "text": True,
    }
    assert subprocess.run(
        [sys.executable, "-c", "import nl2sql_kit.annotate as a; print(a.__file__)"], **outside
    ).stdout.startswith(str(tmp_path))
    program = tmp_path / "site" / "bin" / "nl2sql-kit"
    subprocess.run([program, "init"], **outside)
    subprocess.run(
        [program, "train", "config.json", "--set", f"encoder.model={tiny_bert}", "--set", "data.questions=48"],
        **outside,
    )
    assert (tmp_path / "runs" / "config" / "model.safetensors").exists()


def test_links_in_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
