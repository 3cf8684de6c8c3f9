import hashlib
import io
import json
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from random import Random

import pytest

from nl2sql_kit import Engine, Table, UserError
from nl2sql_kit.data import perturbations
from nl2sql_kit.data.alignment import align
from nl2sql_kit.data.download import wikisql_folder
from nl2sql_kit.data.questions import read_questions, write_split
from nl2sql_kit.data.readers import GeneratedReader, SampleReader, WikiSQLReader
from nl2sql_kit.data.rephrasing import more_operators
from nl2sql_kit.sql.query import COMPARISONS
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.readers.databases import TableSource
from support import PLAYERS, example, write_set

QUESTIONS = json.dumps({"table_id": PLAYERS.id, "question": "Who?", "sql": {"sel": 0, "agg": 0, "conds": []}}).encode()
RELEASE = {"data/dev.jsonl": QUESTIONS, "data/dev.tables.jsonl": json.dumps(PLAYERS.to_json()).encode()}
HASHES = {"dev": hashlib.sha256(QUESTIONS).hexdigest()}


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves an archive of the given members from a local server, and returns its address."""
    monkeypatch.setenv("NL2SQL_KIT_CACHE", str(tmp_path / "cache"))
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def serve(members, cut=None):
        stream = io.BytesIO()
        with tarfile.open(fileobj=stream, mode="w:bz2") as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                if isinstance(content, str):
                    member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        (tmp_path / "data.tar.bz2").write_bytes(stream.getvalue()[:cut])
        return f"http://127.0.0.1:{server.server_port}/data.tar.bz2"

    yield serve
    server.shutdown()
    server.server_close()


def test_the_release_is_fetched_once_and_only_its_known_files(publish, tmp_path):
    url = publish(RELEASE | {"../escaped": b"x", "data/../../escaped": b"x", "data/dev.db": b"x"})
    folder = wikisql_folder(url, HASHES)
    (tmp_path / "data.tar.bz2").unlink()
    assert wikisql_folder(url, HASHES) == folder
    assert sorted(path.name for path in folder.iterdir()) == ["dev.jsonl", "dev.tables.jsonl"]
    assert not list(tmp_path.rglob("escaped"))
    assert [each.question for each in WikiSQLReader().read("dev")] == ["Who?"]


@pytest.mark.parametrize(
    ("changes", "cut", "message"),
    [
        ({"data/dev.jsonl": b"{}"}, None, "SHA-256"),
        ({"data/dev.tables.jsonl": b""}, None, "lacks tables"),
        ({"data/dev.jsonl": "../elsewhere"}, None, "lacks dev.jsonl"),
        ({}, 100, "could not be downloaded"),
    ],
)
def test_a_bad_download_leaves_nothing_behind(publish, tmp_path, changes, cut, message):
    with pytest.raises(UserError, match=message):
        wikisql_folder(publish(RELEASE | changes, cut), HASHES)
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]


def test_the_reader_keeps_values_as_they_are_in_any_folder(tmp_path):
    table, folder = Table("t", ["Code", "N"], ["text", "real"], [["007", 7.0]]), tmp_path / "data [1]*"
    write_split(folder, "train", [example("Is 007\u2028 7.0?", 0, 0, [[0, 0, "007"], [1, 0, 7.0]], table=table)])
    (read,) = WikiSQLReader(path=folder).read("train")
    assert repr((read.table.rows, [each.value for each in read.gold.conditions])) == "([['007', 7.0]], ['007', 7.0])"
    assert WikiSQLReader(path=folder).read("dev") == []
    with pytest.raises(UserError, match=r"train\.jsonl does not exist"):
        WikiSQLReader(path=tmp_path).read("train")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_json_lines_as_people_save_them(cli, tmp_path, ending):
    questions, tables, predictions = write_set(tmp_path, [example("Who?", 0), example("Which team?", 1)])
    questions.write_text(questions.read_text(), newline=ending)
    tables.write_text(tables.read_text().replace('"real"', '"Real "'))
    assert cli("evaluate", questions, predictions, "--tables", tables, "--json").json["ex_accuracy"] == 1
    tables.write_text(json.dumps([PLAYERS.to_json()], indent=2), newline=ending)
    cli("evaluate", questions, predictions, "--tables", tables).fails_with("line 1", "JSON array")


def test_generated_questions_align_and_run():
    examples = GeneratedReader(questions=1200).read("train")
    assert all(None not in align(each) for each in examples)
    assert sum(bool(Engine(each.table).answer(each.gold)) for each in examples) > 1000
    assert {condition.operator for each in examples for condition in each.gold.conditions} == set(COMPARISONS)


def test_the_sample_is_varied_and_dev_is_new():
    train, dev = (SampleReader().read(split) for split in ("train", "dev"))
    assert len({each.question for each in train}) > 0.9 * len(train)
    assert not {str(each.table.rows) for each in train} & {str(each.table.rows) for each in dev}


TEAMS = Table(
    "t", ["Team", "Points", "Coach"], ["text", "real", "text"], [["Ashford Rovers", 9, "Ada"], ["Elm", 7, "Bo"]]
)
ASKED = example(
    "Who coaches Ashford Rovers, with more than 5 points?", 2, 0, [[0, 0, "Ashford Rovers"], [1, 1, 5]], table=TEAMS
)


@pytest.mark.parametrize(
    ("perturb", "answer"),
    [
        (perturbations.value_absent, []),
        (perturbations.value_misspelled, []),
        (perturbations.value_partial, []),
        (perturbations.columns_shuffled, ["Ada"]),
        (perturbations.distractor_columns, ["Ada"]),
        (perturbations.lower_case, ["Ada"]),
        (more_operators, ["Ada"]),
    ],
)
def test_a_perturbed_example_is_changed_and_still_labelled(perturb, answer):
    changed = [perturb(ASKED, Random(seed)) for seed in range(10)]
    assert any((each.question, each.table.to_json()) != (ASKED.question, TEAMS.to_json()) for each in changed)
    for each in changed:
        assert None not in align(each)
        assert each.table.header[each.gold.select_column] == "Coach"
        assert Engine(each.table).execute(each.gold) in (answer, [] if perturb is more_operators else answer)


def test_check_data_passes_warns_and_fails(cli, tmp_path, tiny_config):
    good = [example(f"Who scored {points}?", 0, 0, [[2, 0, points]]) for points in (12, 7, 20)]

    def statuses(examples, *more):
        questions, tables, _ = write_set(tmp_path, examples)
        result = cli("check-data", questions, "--tables", tables, "--config", tiny_config, "--json", *more)
        return result.status, {
            each["check"]: each["status"] for each in json.loads(result.out) if each["status"] != "pass"
        }

    assert statuses(good) == (0, {"label balance": "warn"})
    bad = [example("Who?", 0, 0, [[1, 0, "nobody"]]), example("? " * 600, 0)]
    overlap = {"question overlap": "fail", "table overlap": "warn", "label balance": "warn"}
    assert statuses(good + bad, "--dev", tmp_path / "questions.jsonl") == (
        1,
        {"alignment": "fail", "empty results": "warn", "length": "fail"} | overlap,
    )


def test_a_pasted_line_separator_does_not_split_a_question(tmp_path):
    (tmp_path / "q.txt").write_bytes("Who scored\u202812 points?\r\n\r\nWho scored 7?\r".encode())
    examples = read_questions(tmp_path / "q.txt", TableSource(Database.of(PLAYERS)), labelled=False)
    assert [each.question for each in examples] == ["Who scored\u202812 points?", "Who scored 7?"]


def test_swapped_values_are_cells_of_their_columns_and_numbers_stay():
    conditions = [[1, 0, "red foxes"], [2, 1, 5], [0, 0, "Ada Vale"]]
    original, questions = example("When did Ada Vale of the red foxes score over 5?", 5, 0, conditions), set()
    for seed in range(20):
        swapped = perturbations.value_swapped(original, Random(seed))
        team, points, player = (condition.value for condition in swapped.query.conditions)
        assert swapped.question == f"When did {player} of the {team} score over 5?"
        assert (team in PLAYERS.columns[1].distinct, points, player in PLAYERS.columns[0].distinct) == (True, 5, True)
        questions.add(swapped.question)
    assert len(questions) > 5
    assert perturbations.value_swapped(example("Who scored over 5?", 0, 0, [[2, 1, 5]]), Random(0)) is None
