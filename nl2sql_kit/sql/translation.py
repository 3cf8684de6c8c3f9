"""From sqlglot's tree of a SELECT to a `Query`."""

import re
from dataclasses import replace

from sqlglot import exp

from nl2sql_kit.sql.conditions import decade_ends
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.query import (
    MAX_CONDITIONS,
    MAX_ITEMS,
    Aggregate,
    Condition,
    Connective,
    DatePart,
    Group,
    Having,
    Operand,
    Operator,
    Order,
    OtherColumn,
    Query,
    Statistic,
    Term,
)
from nl2sql_kit.sql.writing import DATE_FORMATS
from nl2sql_kit.tables.column import Column
from nl2sql_kit.tables.database import sql_name
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.dates import Period, parse_decade
from nl2sql_kit.text.numbers import parse_number, tidy
from nl2sql_kit.text.periods import period_name

_AGGREGATES: dict[type, Aggregate] = {
    exp.Max: Aggregate.MAX,
    exp.Min: Aggregate.MIN,
    exp.Count: Aggregate.COUNT,
    exp.Sum: Aggregate.SUM,
    exp.Avg: Aggregate.AVG,
}
_COMPARISONS: dict[type, Operator] = {
    exp.EQ: Operator.EQUAL,
    exp.GT: Operator.GREATER,
    exp.LT: Operator.LESS,
    exp.GTE: Operator.AT_LEAST,
    exp.LTE: Operator.AT_MOST,
    exp.NEQ: Operator.NOT_EQUAL,
}
_OPPOSITES = {Operator.EQUAL: Operator.NOT_EQUAL, Operator.CONTAINS: Operator.LACKS, Operator.EMPTY: Operator.FILLED}
_PATTERNS = {("%", "%"): Operator.CONTAINS, ("", "%"): Operator.STARTS_WITH, ("%", ""): Operator.ENDS_WITH}
_CLAUSES = {"expressions", "from_", "where", "group", "having", "order", "limit", "distinct"}

Tests = list[list[Condition]]  # joined by AND; within each list, by OR


class Beyond(Exception):
    """The SQL needs more than the language. The message names what, to follow "it needs"."""


def translate(tree: exp.Expr, table: Table) -> Query:
    if not isinstance(tree, exp.Select):
        raise Beyond("a set operation" if isinstance(tree, exp.SetOperation) else "text that is not a SELECT")
    query = _Translator(tree, table).query()
    engine_for(table).sql(query)  # raises if the columns' types forbid it
    return query


class _Translator:
    def __init__(self, select: exp.Select, table: Table) -> None:
        if select.args.get("joins"):
            raise Beyond("a join")
        source = select.args.get("from_")
        if source is None or not isinstance(source.this, exp.Table) or select.args.get("with_"):
            raise Beyond("a subquery")
        if sql_name(source.this.name).lower() != sql_name(table.id).lower():
            raise Beyond("a second table")
        if any(value for clause, value in select.args.items() if clause not in _CLAUSES):
            raise Beyond("an offset or another rare clause")
        self.select, self.table, self.columns = select, table, table.columns
        self.alias = source.this.alias_or_name.lower()
        self.positions = {column.name.lower(): position for position, column in enumerate(self.columns)}
        self.distinct_counts: set[bool] = set()  # for each COUNT of a column, whether it said DISTINCT
        self.group: Group | None = None

    def query(self) -> Query:
        clauses = self.select.args
        if clauses.get("group"):
            self.group = self._group(self._only(clauses["group"], "grouping by several columns"))
        items = [self._term(each.unalias()) for each in self.select.expressions]
        if not 1 <= len(items) <= MAX_ITEMS:
            raise Beyond(f"no selected item, or over {MAX_ITEMS}")
        query = Query(ROWS, group=self.group).with_items(items)
        if clauses.get("where"):
            query = _with_tests(query, self._tests(clauses["where"].this))
        if clauses.get("having"):
            query = replace(query, having=self._having(clauses["having"].this.unnest()))
        if clauses.get("order"):
            ordered = self._only(clauses["order"], "ordering by several columns")
            query = replace(query, order=Order(self._term(self._named(ordered.this)), bool(ordered.args.get("desc"))))
        if clauses.get("limit"):
            limit = self._literal(clauses["limit"].expression) if isinstance(clauses["limit"], exp.Limit) else None
            if not isinstance(limit, int) or limit < 0:
                raise Beyond("a limit that is not a number of rows")
            query = replace(query, limit=limit)
        if len(self.distinct_counts) > 1 or (clauses.get("distinct") and self.distinct_counts and self.group):
            raise Beyond("DISTINCT in two senses")
        return replace(
            query, distinct=any(self.distinct_counts) if self.distinct_counts else bool(clauses.get("distinct"))
        )

    def _only(self, clause: exp.Expr, otherwise: str) -> exp.Expr:
        if len(clause.expressions) != 1:
            raise Beyond(otherwise)
        return clause.expressions[0]

    def _named(self, node: exp.Expr) -> exp.Expr:
        """The selected item that an alias or a position stands for."""
        items = self.select.expressions
        if node.is_int and 1 <= int(node.name) <= len(items):
            return items[int(node.name) - 1].unalias()
        aliases = {item.alias.lower(): item.unalias() for item in items if item.alias}
        return aliases.get(node.name.lower(), node) if isinstance(node, exp.Column) else node

    def _column(self, node: exp.Expr) -> int:
        node = node.unnest()
        if not isinstance(node, exp.Column):
            raise Beyond("a subquery" if isinstance(node, exp.Query) else "arithmetic or a function")
        if node.name.lower() not in self.positions or node.table.lower() not in ("", self.alias):
            raise Beyond("a column that the table lacks")
        return self.positions[node.name.lower()]

    def _group(self, node: exp.Expr) -> Group:
        node = self._named(node)
        if isinstance(node, exp.TimeToStr):  # strftime
            for part, pattern in DATE_FORMATS.items():
                dates = node.this.this if isinstance(node.this, exp.TsOrDsToTimestamp) else node.this
                if node.args["format"].name == pattern:
                    return Group(self._column(dates), part)
        return Group(self._column(node))

    def _term(self, node: exp.Expr) -> Term:
        node = node.unnest()
        if type(node) not in _AGGREGATES:
            if isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star):
                return Term(ROWS)
            meant = self._group(node) if isinstance(node, exp.TimeToStr) else Group(self._column(node))
            grouped = self.group.part if self.group and self.group.column == meant.column else DatePart.WHOLE
            if meant.part != grouped:
                raise Beyond("arithmetic or a function")
            return Term(meant.column)
        aggregate, argument = _AGGREGATES[type(node)], node.this
        if aggregate == Aggregate.COUNT and (argument is None or isinstance(argument, exp.Star | exp.Literal)):
            return Term(ROWS, aggregate)
        is_distinct = isinstance(argument, exp.Distinct)
        if node.expressions or (is_distinct and aggregate != Aggregate.COUNT):
            raise Beyond("arithmetic or a function")
        if aggregate == Aggregate.COUNT:
            self.distinct_counts.add(is_distinct)
        return Term(
            self._column(self._only(argument, "several columns in a COUNT") if is_distinct else argument), aggregate
        )

    def _having(self, node: exp.Expr) -> Having:
        if type(node) in _COMPARISONS:
            term, number = self._term(self._named(node.this)), self._literal(node.expression)
            if term.aggregate != Aggregate.NONE and not isinstance(number, str):
                return Having(term, _COMPARISONS[type(node)], number)
        raise Beyond("a HAVING other than one aggregate against a number")

    def _literal(self, node: exp.Expr) -> str | int | float:
        if node.is_number:
            return tidy(float(node.to_py()))
        # SQLite reads double quotes as text where no column has that name, and Spider relies on it.
        if node.is_string or (isinstance(node, exp.Column) and node.this.args.get("quoted")):
            return node.name
        raise Beyond("a subquery" if node.find(exp.Select) else "arithmetic or a function")

    def _operand(self, node: exp.Expr, column: int) -> Operand:
        if isinstance(node, exp.Column) and node.name.lower() in self.positions:
            return OtherColumn(self._column(node))
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
            inner = _Translator(node.this, self.table).query()
            if inner.aggregate == Aggregate.NONE or inner != Query(column, inner.aggregate):
                raise Beyond("a subquery")
            return Statistic(inner.aggregate)
        value = self._literal(node)
        number = parse_number(value) if self.columns[column].kind == "number" else None
        return str(value) if number is None else tidy(number)

    def _tests(self, node: exp.Expr, *, as_one: bool = False) -> Tests:
        """`as_one` is for a place where the language has no room for a range's two conditions."""
        node = node.unnest()
        if isinstance(node, exp.And):
            return self._tests(node.this) + self._tests(node.expression)
        if isinstance(node, exp.Or):
            sides = self._tests(node.this, as_one=True) + self._tests(node.expression, as_one=True)
            if len(sides) > 2:
                raise Beyond("a mix of AND and OR")
            return [sides[0] + sides[1]]
        if isinstance(node, exp.Not) or node.args.get("negate"):
            tests = self._tests(node.this, as_one=True) if isinstance(node, exp.Not) else self._test(node, as_one=True)
            if len(tests) > 1 or any(each.operator not in _OPPOSITES for each in tests[0]):
                raise Beyond("a negated range or pattern")
            return [[each._replace(operator=_OPPOSITES[each.operator])] for each in tests[0]]
        return self._test(node, as_one=as_one)

    def _test(self, node: exp.Expr, *, as_one: bool) -> Tests:
        if not isinstance(node, exp.Predicate) or node.args.get("query") or isinstance(node, exp.Exists):
            raise Beyond("a subquery" if node.find(exp.Select) else "arithmetic or a function")
        column = self._column(node.this)
        if type(node) in _COMPARISONS:
            return [[Condition(column, _COMPARISONS[type(node)], self._operand(node.expression, column))]]
        if isinstance(node, exp.In) and node.expressions:
            return [[Condition(column, Operator.EQUAL, self._operand(each, column)) for each in node.expressions]]
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return [[Condition(column, Operator.EMPTY)]]
        if isinstance(node, exp.Between):
            low, high = (self._operand(node.args[bound], column) for bound in ("low", "high"))
            if self.columns[column].kind == "date" and (name := period_name(Period(str(low), str(high)))):
                return [[Condition(column, Operator.EQUAL, name)]]
            if as_one and (name := _decade_name(self.columns[column], low, high)):
                return [[Condition(column, Operator.EQUAL, name)]]
            return [[Condition(column, Operator.AT_LEAST, low)], [Condition(column, Operator.AT_MOST, high)]]
        if isinstance(node, exp.Like):
            parts = re.fullmatch("(%?)([^%_]+)(%?)", str(self._literal(node.expression)))
            if parts:
                return [[Condition(column, _PATTERNS.get((parts[1], parts[3]), Operator.EQUAL), parts[2])]]
        raise Beyond("a rare test or pattern")


def _decade_name(column: Column, low: Operand, high: Operand) -> str | None:
    name = f"{str(low)[:4]}s"
    first = parse_decade(name)
    return name if first and column.tells_years and (low, high) == decade_ends(column, first) else None


def _with_tests(query: Query, tests: Tests) -> Query:
    """The query under whichever connective joins its conditions as the SQL does."""
    conditions = tuple(condition for listed in tests for condition in listed)
    if len(conditions) > MAX_CONDITIONS:
        raise Beyond(f"over {MAX_CONDITIONS} conditions")
    for connective in (Connective.AND, Connective.ALTERNATIVES, Connective.OR):
        joined = replace(query, conditions=conditions, connective=connective)
        if [[conditions[position] for position in listed] for listed in joined.alternatives] == tests:
            return joined
    raise Beyond("a mix of AND and OR")
