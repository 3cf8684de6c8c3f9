"""Sending trainings to a Ray cluster."""

import logging
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from nl2sql_kit.errors import UserError
from nl2sql_kit.studies.plan import Trial
from nl2sql_kit.studies.trials import run_trials
from nl2sql_kit.system.process import tune_process

_RETRIES = 3  # after a worker dies; each goes on from the last checkpoint
_CONNECTION_ATTEMPTS = 4


@dataclass(frozen=True)
class Cluster:
    address: str
    cpus: int
    gpus: float

    def run(self, folder: Path, groups: Sequence[Sequence[Trial]]) -> dict[str, str]:
        """As `run_trials` on each group, at the same time."""
        try:
            import ray
        except ImportError as error:
            raise UserError('--ray needs Ray. In the checkout, run: pip install ".[ray]"') from error
        try:
            self._check_reachable()
            self._connect()
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise UserError(
                f"no Ray cluster answers at {self.address}: {error}\n  Check `ray status`, and RAY_AUTH_TOKEN."
            ) from error
        try:
            sizes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            if not any(size.get("CPU", 0) >= self.cpus and size.get("GPU", 0) >= self.gpus for size in sizes):
                raise UserError(f"no node has {self.cpus} CPUs and {self.gpus:g} GPUs. Lower --cpus or --gpus.")
            options: dict[str, Any] = {"num_cpus": self.cpus, "num_gpus": self.gpus}
            if not self.gpus:  # Ray would show such a task every GPU of its node, and training would take one
                options["runtime_env"] = {"env_vars": {"CUDA_VISIBLE_DEVICES": ""}}
            remote = ray.remote(max_retries=_RETRIES, max_calls=1, **options)(_on_worker)
            tasks = [remote.remote(folder.resolve(), group) for group in groups]
            failures: dict[str, str] = {}
            for group, task in zip(groups, tasks, strict=True):
                try:
                    failures |= ray.get(task)
                except ray.exceptions.RayError as error:
                    failures |= {trial.key: str(error).strip().splitlines()[-1] for trial in group}
            return failures
        finally:
            ray.shutdown()

    def _connect(self) -> None:
        import ray

        # The head forks a server for each ray:// client, and a race in gRPC now and then kills it at birth.
        for attempt in range(1, _CONNECTION_ATTEMPTS + 1):
            try:
                ray.init(address=self.address, logging_level=logging.ERROR)
                return
            except ConnectionAbortedError:
                ray.shutdown()
                if attempt == _CONNECTION_ATTEMPTS:
                    raise

    def _check_reachable(self) -> None:
        # Ray itself would retry a dead address for many minutes.
        host, _, port = self.address.removeprefix("ray://").rpartition(":")
        if not port.isdigit():
            return
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        if not self.address.startswith("ray://") and not _is_node():
            raise UserError(
                f"--ray {self.address} works only on a node of the cluster, and Ray does not run on this computer. "
                f"Use --ray ray://{host}:10001, which is Ray's client port."
            )


def _is_node() -> bool:
    return any(process.info["name"] in ("raylet", "raylet.exe") for process in psutil.process_iter(["name"]))


def _on_worker(folder: Path, trials: Sequence[Trial]) -> dict[str, str]:
    if not folder.is_dir():
        return {
            trial.key: f"{socket.gethostname()} cannot see {folder}. Put --out on a shared disk." for trial in trials
        }
    tune_process()
    return run_trials(folder, trials)
