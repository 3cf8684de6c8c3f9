import subprocess
import sys

# A process of its own, since a command that ran earlier has made the tests' process the toolkit's.
PROGRAM = """
import gc, logging, os, random, sys
import accelerate, huggingface_hub, torch, transformers
import torch._dynamo  # PyTorch's own optimisers import it, and it names its cache in the environment
import rich.style  # it draws a random number when it is imported
import nl2sql_kit

def lasting():
    return {
        "environment": {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"},
        "path": list(sys.path),
        "collector": (gc.isenabled(), gc.get_freeze_count()),
        "threads": (torch.get_num_threads(), sys.getswitchinterval()),
        "filling": torch.utils.deterministic.fill_uninitialized_memory,
        "bars": (transformers.logging.is_progress_bar_enabled(), huggingface_hub.utils.are_progress_bars_disabled()),
        "logs": (transformers.logging.get_verbosity(), logging.root.level),
    }

def lent():
    return {
        "deterministic": (
            torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
        ),
        "generators": (torch.get_rng_state().tolist(), random.getstate()),
        "accelerate": dict(accelerate.PartialState._shared_state),
    }

def check(found, expected):
    changed = [key for key, value in found.items() if value != expected[key]]
    assert not changed, changed

config, folder = sys.argv[1:]
torch.set_num_threads(2)
before, passes = lasting() | lent(), []
torch.nn.modules.module.register_module_forward_hook(
    lambda module, *_: passes.append(check(lasting(), before)) if isinstance(module, nl2sql_kit.Encoder) else None
)
run = nl2sql_kit.train(config, folder)
check(lasting() | lent(), before)
import nl2sql_kit.model.predictor as predictor
predictor.THREADS_ABOVE = 1
nl2sql_kit.load(run).predictor.predict(run.read_dev())
check(lasting() | lent(), before)
assert len(passes) > 6 and "datasets" not in sys.modules
"""


def test_training_and_loading_leave_the_process_as_it_was(tiny_config, tmp_path):
    finished = subprocess.run(
        [sys.executable, "-c", PROGRAM, tiny_config, tmp_path / "run"], capture_output=True, text=True, check=False
    )
    assert finished.returncode == 0, finished.stderr[-3000:]
