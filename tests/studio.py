"""Fixtures for a real Label Studio, started by the toolkit's own command."""

import os
import re
import subprocess

import pytest

from support import COMMAND, free_port, unavailable

SECOND_EMAIL = "second@example.com"


class PrivateServer:
    def __init__(self, folder, cache):
        self.folder, self.port, self.password = folder, free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {"NL2SQL_KIT_LABEL_STUDIO": str(folder), "NL2SQL_KIT_CACHE": str(cache)}

    def start(self, *options):
        command = [*COMMAND, "label-studio", "--port", str(self.port), *options]
        self.process = subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True)
        printed = "".join(self.process.stdout.readline() for _ in range(3))
        if self.url not in printed:
            unavailable("Label Studio could not be installed or started")
        self.email, password = re.search(r"Email: +(\S+)\nPassword: (.*)", printed).groups()
        self.password = self.password if password.startswith("as before") else password

    def stop(self):
        self.process.terminate()
        self.process.communicate()


@pytest.fixture(scope="session")
def _private_server(tmp_path_factory, users_cache):
    server = PrivateServer(tmp_path_factory.mktemp("label-studio"), users_cache)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def server(_private_server, monkeypatch):
    monkeypatch.setenv("NL2SQL_KIT_LABEL_STUDIO", str(_private_server.folder))
    return _private_server


@pytest.fixture
def sdk(server):
    from nl2sql_kit.label_studio.client import connected

    with connected() as studio:
        yield studio.client


def send_form(page, address, **fields):
    page.request.get(address)
    token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")
    return page.request.post(address, form=fields | {"csrfmiddlewaretoken": token}, max_redirects=0).status == 302


def queue_opener(page):
    def open_at(address):
        page.goto(f"{address.strip()}?labeling=1")
        page.locator(".question").wait_for()
        return page

    return open_at


@pytest.fixture
def open_queue(server, page):
    """Logs in, and returns a function that opens a project's queue from the address that push printed."""
    assert send_form(page, f"{server.url}/user/login/", email=server.email, password=server.password)
    return queue_opener(page)


@pytest.fixture
def open_second_queue(server, open_queue, page, new_page):
    """The same for a second account, which the first invites."""
    second, account = new_page(), {"email": SECOND_EMAIL, "password": "a-long-password-1"}
    if not send_form(second, f"{server.url}/user/login/", **account):
        token = page.request.get(f"{server.url}/api/invite").json()["token"]
        assert send_form(
            second, f"{server.url}/user/signup/?token={token}", how_find_us="Other", elaborate="a test", **account
        )
    return queue_opener(second)


def open_from_list(page, address, question):
    page.goto(address)
    page.get_by_text(question).click()
    page.locator(".question", has_text=question).wait_for()


def wait_for_question(page, words):
    page.locator(".question", has_text=words).wait_for()


def submit(page, key="y"):
    with page.expect_response(is_saving) as sent:
        page.keyboard.press(key)
    assert sent.value.ok


def press_button(page, name):
    with page.expect_response(is_saving) as sent:
        page.get_by_role("button", name=name).first.click()
    assert sent.value.ok


def is_saving(response):
    return "/annotations" in response.url and "drafts" not in response.url and response.request.method != "GET"


BOUNDS = """([words]) => {
    const walker = document.createTreeWalker(document.querySelector('.question'), NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(words));
    const range = document.createRange(), start = walker.currentNode.data.indexOf(words);
    range.setStart(walker.currentNode, start);
    range.setEnd(walker.currentNode, start + words.length);
    const box = range.getBoundingClientRect();
    return [box.left + 1, box.right - 1, box.top + box.height / 2];
}"""


def menu(page, name):
    return page.locator(f".menu-{name} button")


def choose(page, **options):
    for name, option in options.items():
        menu(page, name).click()
        page.get_by_role("option", name=option, exact=True).click()
        page.get_by_role("listbox").wait_for(state="detached")  # while it closes, it would shut the next menu too


def highlight(page, row, words):
    page.locator(".row").get_by_text(f"Value {row}").click()
    left, right, middle = page.evaluate(BOUNDS, [words])
    page.mouse.move(left, middle)
    page.mouse.down()
    page.mouse.move(right, middle, steps=4)
    page.mouse.up()
    page.locator(".question .htx-highlight", has_text=words).first.wait_for()
