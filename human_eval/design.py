"""Drawing a study's sample, and working out what its raters are shown."""

import secrets
from collections.abc import Mapping, Sequence
from random import Random

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.human_eval.blinding import blinded
from nl2sql_kit.human_eval.study import Item, Kind, Output, Study
from nl2sql_kit.label_studio.display import outcome_html, table_html
from nl2sql_kit.label_studio.outcomes import database_of, outcome_of
from nl2sql_kit.sql.engine import flattened
from nl2sql_kit.system.terminal import say
from nl2sql_kit.tables.table import Table

MAX_ROWS = 2000  # for one question, in all its tables together
_ROWS_OF_LARGER_TABLES = 30

_SYSTEMS = {"answer": (0, 1), "judge": (1,), "compare": (2,)}


def design_study(
    kind: Kind,
    project: str | None,
    examples: Sequence[Example],
    systems: Mapping[str, Sequence[Predicted]],
    size: int,
    seed: int,
) -> Study:
    if len(systems) not in _SYSTEMS[kind]:
        wanted = " or ".join(map(str, _SYSTEMS[kind]))
        raise UserError(f"a study of kind {kind} takes {wanted} different --predictions, not {len(systems)}.")
    random = Random(seed)
    positions = random.sample(range(len(examples)), min(size, len(examples)))
    if kind == "answer" and not all(_is_readable(examples[position]) for position in positions):
        positions = _among_readable(examples, size, random)
    sample = [examples[position] for position in positions]
    verdicts = [judge_all(sample, [predictions[at] for at in positions]) for predictions in systems.values()]
    swapped = random.sample([kind == "compare" and bool(index % 2) for index in range(len(sample))], len(sample))
    items = []
    for index, (position, example) in enumerate(zip(positions, sample, strict=True)):
        outputs = [
            _output(example, predictions[position], judged[index].ex)
            for predictions, judged in zip(systems.values(), verdicts, strict=True)
        ]
        # A gold query that does not run has no rows, and people's answers go to judging.
        gold = flattened(outcome_of(example, example.label).rows)
        items.append(
            Item(
                question=example.question,
                table_id=_subject(example),
                gold=gold,
                outputs=outputs,
                swapped=swapped[index],
            )
        )
    name = secrets.token_hex(8)
    return Study(
        id=name,
        kind=kind,
        project=project or f"{kind} study {name[:6]}",
        seed=seed,
        systems=list(systems),
        items=items,
        tables={subject: _tables_html(each) for subject, each in {_subject(each): each for each in sample}.items()},
    )


def _among_readable(examples: Sequence[Example], size: int, random: Random) -> list[int]:
    """To answer a question, a person must be able to read all its rows."""
    readable = [position for position, example in enumerate(examples) if _is_readable(example)]
    if not readable:
        raise UserError(f"every question's tables have over {MAX_ROWS:,} rows, too many to read. Use smaller ones.")
    say(f"Left out {len(examples) - len(readable):,} questions whose tables have over {MAX_ROWS:,} rows.", "yellow")
    return random.sample(readable, min(size, len(readable)))


def _is_about_one_table(example: Example) -> bool:
    return example.names_table and (example.statement is None or example.statement.is_on_one_table)


def _subject(example: Example) -> str:
    if not _is_about_one_table(example):
        return f"{database_of(example).id}/"
    return example.table_name if database_of(example).path else example.table.id  # SQLite files may share names


def _tables(example: Example) -> list[Table]:
    """All of a database, since showing only the gold query's tables would give it away."""
    return [example.table] if _is_about_one_table(example) else list(database_of(example).tables.values())


def _is_readable(example: Example) -> bool:
    return sum(len(table.rows) for table in _tables(example)) <= MAX_ROWS


def _tables_html(example: Example) -> str:
    tables, limit = _tables(example), MAX_ROWS if _is_readable(example) else _ROWS_OF_LARGER_TABLES
    return "".join(table_html(table, limit, titled=len(tables) > 1) for table in tables)


def _output(example: Example, predicted: Predicted, automatic: bool) -> Output:
    outcome = outcome_of(example, predicted)
    return Output(
        sql="(no query that runs)" if outcome.failure else outcome.sql,
        answer=f"(none: {outcome.failure})" if outcome.failure else outcome.answer,
        html=outcome_html(blinded(outcome)),
        automatic=automatic,
    )
