"""A private Label Studio on this computer, installed on first use."""

import os
import secrets
import socket
import sqlite3
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import cache_folder, read_text, write_text
from nl2sql_kit.system.terminal import say

VERSION = "1.23.2"
USER = "owner@localhost.localdomain"
HOST = "127.0.0.1"
_START_SECONDS = 600
_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "DEBUG": "false",
    "PYTHONDONTWRITEBYTECODE": "",  # it is installed uncompiled, so the first start compiles what it uses
    "EDITOR_KEYMAP": '{"annotation:submit": {"key": "y,ctrl+enter", "mac": "y,command+enter"}}',
}


@dataclass(frozen=True)
class Server:
    url: str
    process: "subprocess.Popen[bytes]"
    password: str | None = field(repr=False)  # known only when it has just been set


def data_folder() -> Path:
    return Path(os.environ.get("NL2SQL_KIT_LABEL_STUDIO") or user_data_path("nl2sql-kit") / "label-studio")


def private_access() -> tuple[str, str] | None:
    """The private server's address and token, while it runs. The token lives in the server's database alone."""
    folder = data_folder()
    if not (folder / "address").exists():
        return None
    try:
        with FileLock(folder / "lock", blocking=False):
            return None  # stopped: whatever listens on its port now must not be sent the token
    except Timeout:
        token = _stored_token(folder)
        return (read_text(folder / "address"), token) if token else None


@contextmanager
def running(port: int, *, new_password: bool = False) -> Iterator[Server]:
    folder = data_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(timeout=2)
    except Timeout:
        raise UserError(f"a Label Studio is already running on {folder}. Use it, or stop it first.") from None
    try:
        (folder / "address").unlink(missing_ok=True)
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                raise UserError(f"port {port} is in use. Choose another with --port.")
        with _started(_installed_program(), folder, port, new_password) as server:
            write_text(folder / "address", server.url)
            yield server
    finally:
        lock.release()


@contextmanager
def _started(program: str, folder: Path, port: int, new_password: bool) -> Iterator[Server]:
    is_new, password = _stored_token(folder) is None, secrets.token_urlsafe(12)
    # Through the environment, since arguments are visible to every user of the computer.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LABEL_STUDIO_")}
    environment = inherited | _SETTINGS | {"LABEL_STUDIO_USERNAME": USER, "LABEL_STUDIO_PASSWORD": password}
    environment["LABEL_STUDIO_USER_TOKEN"] = secrets.token_hex(20)
    options = ["--no-browser", "--internal-host", HOST, "--port", str(port), "--data-dir", str(folder)]
    say("Starting Label Studio. The first start takes about a minute." if is_new else "Starting Label Studio.")
    with (folder / "server.log").open("wb") as log:
        if new_password and not is_new:
            reset = [program, "reset_password", "--data-dir", str(folder), "--username", USER]
            answers = f"{password}\n".encode()
            subprocess.run(
                reset, input=answers, env=environment, stdout=log, stderr=log, start_new_session=True, check=True
            )
        command = [program, "start", *options, "--enable-legacy-api-token"]
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=folder
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _is_healthy(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"Label Studio did not start. Its log is {folder / 'server.log'}.")
            time.sleep(0.5)
        yield Server(f"http://{HOST}:{port}", process, password if is_new or new_password else None)
    finally:
        process.terminate()
        process.wait()


def _installed_program() -> str:
    # In an environment of its own: its pinned dependencies would clash with a researcher's.
    folder = cache_folder() / f"label-studio-{VERSION}"
    programs, done = folder / ("Scripts" if sys.platform == "win32" else "bin"), folder / "installed"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not done.exists():
            say(f"Installing Label Studio {VERSION} into {folder}. It takes about 1 GB and a few minutes.")
            # Linked, as `python -m venv` does: a copy of uv's Python for Macs cannot find its own library.
            venv.create(folder, clear=True, with_pip=True, symlinks=os.name != "nt")
            install = [str(programs / "python"), "-m", "pip", "install", "--quiet", f"label-studio=={VERSION}"]
            install.append("--no-compile")  # most of its dependencies' files are never imported
            if subprocess.run(install, stdout=subprocess.DEVNULL, check=False).returncode:
                raise UserError("pip could not install Label Studio. See its message above, and try again.")
            done.touch()
    return str(programs / "label-studio")


def _is_healthy(port: int) -> bool:
    try:
        with closing(HTTPConnection(HOST, port, timeout=10)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except OSError:
        return False


def _stored_token(folder: Path) -> str | None:
    address = f"{(folder / 'label_studio.sqlite3').resolve().as_uri()}?mode=ro"
    query = "SELECT key FROM authtoken_token JOIN htx_user ON user_id = htx_user.id WHERE email = ?"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=60)) as database:
            return next((str(token) for (token,) in database.execute(query, [USER])), None)
    except sqlite3.OperationalError:  # no database yet, or one whose first start was cut short
        return None
