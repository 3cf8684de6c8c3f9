import os
import subprocess
import sys

import pytest
import torch

from nl2sql_kit import UserError
from nl2sql_kit.system import forking

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture(autouse=True)
def two_cores_of_our_own(monkeypatch):
    monkeypatch.setattr(forking, "owns_process", lambda: True)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)


def test_work_is_shared_and_keeps_its_order_and_the_random_state():
    state = torch.get_rng_state()
    squares, processes = zip(*forking.forked(lambda item: (item**2, os.getpid()), range(6)), strict=True)
    assert squares == (0, 1, 4, 9, 16, 25)
    assert len(set(processes) - {os.getpid()}) == 2
    assert torch.equal(state, torch.get_rng_state())


def test_a_callers_process_is_never_copied(monkeypatch):
    monkeypatch.setattr(forking, "owns_process", lambda: False)
    assert set(forking.forked(lambda _: os.getpid(), range(6))) == {os.getpid()}


def test_bad_input_keeps_its_message():
    def refuse(item):
        raise UserError(f"line {item}: too long.")

    with pytest.raises(UserError, match=r"^line 0: too long\.$"):
        forking.forked(refuse, range(6))


def test_workers_end_when_their_parent_is_killed():
    program = """
import os, time, torch
from nl2sql_kit.system.forking import forked
from nl2sql_kit.system.process import tune_process
tune_process()
torch.set_num_threads(2)
forked(lambda item: os.write(1, b"busy\\n") and time.sleep(90), range(4))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, bufsize=0) as parent:
        assert all(parent.stdout.readline() for _ in range(2))
        parent.kill()
        assert parent.communicate(timeout=60)[0].strip() == b""  # a living worker would keep the pipe open
