"""One query on a large file, against pandas. Each side is a process of its own, timed whole, in CPU seconds."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.speed.timing import Figures

_ROWS, _REPEATS = 1_000_000, 3
_QUERY = json.dumps({"sel": 2, "agg": 4, "conds": [[4, 0, "Online"], [5, 1, 10]]})
_QUESTION = "What is the total revenue where the channel is Online?"

_EXECUTE = f"""
import contextlib, io
from nl2sql_kit.cli import main
with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
    main(["execute", sys.argv[1], {_QUERY!r}, "--json"])
(answer,) = json.loads(printed.getvalue())["answer"]
"""
_PANDAS = """
import pandas, sqlite3
frame = {read}
answer = frame.Revenue[(frame.Channel == "Online") & (frame.Units > 10)].sum()
"""
_READERS = {
    "csv": "pandas.read_csv(sys.argv[1])",
    "parquet": "pandas.read_parquet(sys.argv[1])",
    "sqlite": "pandas.read_sql('SELECT * FROM sales', sqlite3.connect(sys.argv[1]))",
}
_ASK = f"""
from nl2sql_kit import Table, load
assistant = load(sys.argv[2])
assistant.ask(Table("warm", ["Revenue", "Channel"], ["real", "text"], [[1, "Online"]]), {_QUESTION!r})
started = time.process_time()
answer = assistant.ask(sys.argv[1], {_QUESTION!r}).confidence
"""
# getrusage would report the peak of the process that started this one, if that is higher.
_MEASURED = """
import json, pathlib, re, sys, time
started = 0
{program}
seconds, status = time.process_time() - started, pathlib.Path("/proc/self/status")
peak = int(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]) * 1024 / 1e9 if status.exists() else None
print(json.dumps([seconds, peak, float(answer)]))
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float | None  # known on Linux only
    answer: float


def tables(run: Path | None) -> Figures:
    figures: Figures = {"rows": _ROWS}
    with TemporaryDirectory() as folder:
        files, tenth = write_sales(Path(folder), _ROWS), write_sales(Path(folder) / "tenth", _ROWS // 10)
        for kind, path in files.items():
            ours, theirs = _cost(_EXECUTE, path), _cost(_PANDAS.format(read=_READERS[kind]), path)
            if not np.isclose(ours.answer, theirs.answer, rtol=1e-9):
                raise UserError(f"from {kind}, the answer is {ours.answer}, but pandas gives {theirs.answer}.")
            figures |= {
                f"{kind}_seconds": ours.seconds,
                f"{kind}_pandas_seconds": theirs.seconds,
                f"{kind}_times_pandas": ours.seconds / theirs.seconds,
                f"{kind}_gigabytes": ours.gigabytes,
                f"{kind}_pandas_gigabytes": theirs.gigabytes,
            }
        small = _cost(_EXECUTE, tenth["csv"])
        figures |= {"tenth_of_csv_seconds": small.seconds, "tenth_of_csv_gigabytes": small.gigabytes}
        if run:
            asking = _cost(_ASK, files["csv"], run).seconds
            figures |= {"first_ask_seconds": asking, "first_ask_times_pandas": asking / figures["csv_pandas_seconds"]}
    return figures


def _cost(program: str, *arguments: Path) -> Cost:
    command = [sys.executable, "-c", _MEASURED.format(program=program), *map(str, arguments)]
    costs = []
    for _ in range(_REPEATS):
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode:
            raise UserError(f"the benchmark failed on {arguments[0].name}:\n{finished.stderr}")
        costs.append(Cost(*json.loads(finished.stdout)))
    return min(costs, key=lambda cost: cost.seconds)


def write_sales(folder: Path, rows: int) -> dict[str, Path]:
    """The same table in each format. Nearly every customer and every amount is different."""
    import pandas  # slow to import

    random = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]

    def words(count: int) -> Any:
        first, second, third = (pandas.Series(random.choice(syllables, count)) for _ in range(3))
        return (first + second + third).str.title()

    frame = pandas.DataFrame(
        {
            "Customer": words(rows) + " " + words(rows),
            "City": random.choice(words(2_000), rows),
            "Revenue": random.integers(10**8, size=rows) / 100,
            "Joined": (np.datetime64("2000-01-01") + random.integers(9_000, size=rows)).astype(str),
            "Channel": random.choice(["Retail", "Trade", "Online"], rows),
            "Units": random.integers(1, 100, size=rows),
        }
    )
    folder.mkdir(exist_ok=True)
    files = {kind: folder / f"sales.{kind}" for kind in _READERS}
    frame.to_csv(files["csv"], index=False)
    frame.to_parquet(files["parquet"], index=False)
    with closing(sqlite3.connect(files["sqlite"])) as database:
        frame.to_sql("sales", database, index=False)
    return files
