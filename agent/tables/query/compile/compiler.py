"""The way in: a SELECT, a WHERE or a value, compiled over the user's tables.

Subqueries are here too, since each is a SELECT again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from django.db.models import BooleanField, Exists, QuerySet, Subquery, Value
from django.db.models.lookups import In
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.orm_internals import start_from_result
from agent.tables.query.caption.sentences import summary
from agent.tables.query.compile.clauses import compile_clauses, compile_where
from agent.tables.query.compile.currencies import keep_currencies_apart
from agent.tables.query.compile.sources import (
    add_join,
    conjuncts,
    open_scope,
    open_table,
    table_name,
)

# These fill the tables of compilers.
from agent.tables.query.language import aggregates, date_functions, values  # noqa: F401
from agent.tables.query.language.comparisons import comparable
from agent.tables.query.language.conditions import IS, InSubquery, of_group
from agent.tables.query.parse.parser import check_parts, refuse, unwrap
from agent.tables.query.plan.frame import Frame
from agent.tables.query.plan.nodes import Cell, Node
from agent.tables.query.plan.portable import Template, flag, one_value
from agent.tables.query.plan.terms import Term, condition
from agent.tables.query.resolve.paths import find_table
from agent.tables.query.scope import CONDITIONS, Scope, Statement, compiles, have_rows, predicate
from agent.tables.query.select import Select
from agent.tables.table import Table
from agent.tables.tables import Tables
from agent.tables.text import TextTooLong

CLAUSES = "expressions from_ joins where group having order limit offset distinct with_"


@contextmanager
def explained() -> Iterator[None]:
    """Turn the ways in which a statement's values can be unusable into advice for the model."""
    try:
        yield
    except TextTooLong as error:
        raise ToolFailed(str(error)) from None
    except RecursionError:
        raise ToolFailed("The statement is nested too deeply. Simplify it.") from None
    except OverflowError:
        raise ToolFailed("A number or a date is out of range.") from None


def compile_query(statement: Statement, syntax: Any, *, is_shown: bool = True) -> Select:
    """Compile a whole statement. One that is shown may gain columns, such as a sum's currency."""
    select = compile_select(statement, syntax)
    keep_currencies_apart(select, may_add=is_shown)
    return select


def compile_select(statement: Statement, syntax: Any, outer: Scope | None = None) -> Select:
    """Compile a SELECT. Raises ToolFailed, or pauses the call to ask which row a name means."""
    while isinstance(syntax, exp.Subquery | exp.Paren):
        check_parts(syntax, "this", "alias")
        syntax = syntax.this
    if isinstance(syntax, exp.SetOperation):
        raise ToolFailed(
            f"Not supported: {syntax.key.upper()}. Use OR, IN (SELECT …) or one query for each."
        )
    if not isinstance(syntax, exp.Select):
        raise ToolFailed("Only SELECT is read here, as in SELECT count(*) FROM <table>.")
    check_parts(syntax, *CLAUSES.split())
    with _named_selects(statement, syntax.args.get("with_")):
        scope = _open(statement, syntax, outer)
        scope.asks_about_own_names = outer is not None or statement.one_row_per_name
        where = conjuncts(syntax.args["where"].this) if syntax.args.get("where") else []
        for join in syntax.args.get("joins") or ():
            add_join(scope, join, where)
        return compile_clauses(scope, syntax, where)


def compile_rows(statement: Statement, table: Table, where: Any, alias: str = "") -> Scope:
    """The scope of a table's rows that meet a condition. `matching_rows` reads them."""
    scope = open_table(statement, table, alias)
    scope.asks_about_own_names = statement.one_row_per_name
    compile_where(scope, conjuncts(where))
    return scope


def matching_rows(scope: Scope) -> "QuerySet[Any]":
    """The table's own queryset, narrowed to the rows of `compile_rows`."""
    assert scope.frame.root.view
    rows = scope.frame.root.view.rows
    return rows.filter(pk__in=scope.frame.rows().values("pk")) if scope.frame.conditions else rows


@compiles(exp.Subquery, exp.Select, parts=f"this {CLAUSES}")
def single_value(scope: Scope, node: Any) -> Term:
    """A subquery that gives one value."""
    select = _one_column(scope, node)
    term = select.outputs[0].term
    rows = select.queryset({"q_value": select.selected(term)}, ordered=False)
    if not (select.has_one_row or _is_by_key(select)) and (select.scope.borrowed or rows[1:2]):
        raise ToolFailed("A subquery here must give one value. Use an aggregate, LIMIT 1 or IN.")
    value = term.like(one_value(rows, term.output), summary(select), *select.scope.borrowed)
    value.origin = term
    return replace(value, is_compound=True, is_quotient=term.is_quotient, identifies=_apart(term))


@compiles(InSubquery, table=CONDITIONS)
def among_rows(scope: Scope, node: Any, negated: bool) -> Term:
    """IN (SELECT …)."""
    left, select = scope.value(node.this), _one_column(scope, node.expression)
    term = select.outputs[0].term
    ours, theirs = comparable(scope, left, replace(term, is_constant=False), ordered=False)
    rows: Any = Subquery(select.queryset({"q_value": theirs}, ordered=False))
    holds: Any = In(ours, rows)
    if select.has_one_row:
        holds = Template("{0} = {1}", ours, rows, output=BooleanField())
    elif select.is_sliced:  # MySQL takes no LIMIT directly inside IN
        output = BooleanField()
        holds = Template("{0} IN (SELECT * FROM {1} sliced)", ours, rows, output=output)
    words = (
        IS
        if select.has_one_row
        else (_("%(value)s is among %(other)s"), _("%(value)s is not among %(other)s"))
    )
    text = words[negated] % {"value": left.bracketed, "other": f"({summary(select)})"}
    return predicate(holds, negated, text, left, *select.scope.borrowed, compared=[left])


@compiles(exp.Exists, parts="this", table=CONDITIONS)
def exists(scope: Scope, node: Any, negated: bool) -> Term:
    """EXISTS (SELECT …)."""
    select = compile_select(scope.statement, node.this, scope)
    rows = select.queryset({"q_value": Value(1)}, ordered=False)
    words = _("there are no %(value)s") if negated else _("there are %(value)s")
    text = words % {"value": f"({summary(select, values=False)})"}
    holds: Any = Template("EXISTS {0}", Subquery(rows), output=BooleanField())
    plain = not (select.is_grouped or select.is_sliced)
    holds = Exists(rows) if plain else holds
    return predicate(holds, negated, text, *select.scope.borrowed, compared=[])


def _one_column(scope: Scope, node: Any) -> Select:
    select = compile_select(scope.statement, node, scope)
    if len(select.outputs) != 1:
        raise ToolFailed("A subquery here must select exactly one column.")
    return select


def _is_by_key(select: Select) -> bool:
    """Whether WHERE picks one row by its id."""
    where, frame = select.scope.where, select.scope.frame
    for syntax, test in zip(reversed(where), reversed(frame.conditions), strict=False):
        own = [part for part in test.parts if any(n.root is frame.root for n in part.nodes)]
        is_plain = isinstance(unwrap(syntax), exp.EQ) and not syntax.find(exp.Select)
        if is_plain and len(own) == 1 and own[0].identifies is frame.root and own[0].name == "id":
            return not frame.spread
    return False


def _apart(term: Term) -> Node | None:
    """A node that stands for the rows that a subquery's column identifies, and joins nothing."""
    return term.identifies and Node(term.identifies.model, term.identifies.view, title=term.text)


@contextmanager
def _named_selects(statement: Statement, clause: Any) -> Iterator[None]:
    before = statement.named_selects
    if clause:
        check_parts(clause, "expressions")
    for named in clause.expressions if clause else ():
        if named.alias_column_names:
            refuse(named.args["alias"], "Name the columns with AS.")
        known = statement.named_selects
        statement.named_selects = known | {named.alias.lower(): (named.this, known)}
    try:
        yield
    finally:
        statement.named_selects = before


def _open(statement: Statement, syntax: Any, outer: Scope | None) -> Scope:
    if not syntax.args.get("from_"):
        return _open_one_row(statement, syntax, outer)
    source = syntax.args["from_"].this
    if isinstance(source, exp.Subquery):
        return _open_result(statement, compile_select(statement, source), source.alias, outer)
    name = table_name(source)
    if name.lower() not in statement.named_selects:
        offered = statement.tables
        table = statement.catalog.subset(name, offered) or find_table(offered, name)
        return open_table(statement, table, source.alias or name, outer)
    known = statement.named_selects
    named, statement.named_selects = known[name.lower()]
    inner = compile_select(statement, named)
    statement.named_selects = known
    return _open_result(statement, inner, source.alias or name, outer)


def _open_one_row(statement: Statement, syntax: Any, outer: Scope | None) -> Scope:
    """With no FROM, as in `SELECT (SELECT …), (SELECT …)`, a count of nothing is the one row."""
    named = (t for t in syntax.find_all(exp.Table) if t.name.lower() not in statement.named_selects)
    if outer or not (source := next(named, None)):
        names = ", ".join(Tables.of(statement.tables).names[:20])
        raise ToolFailed(f"Add FROM and one of these tables: {names}.")
    nothing = exp.select(exp.Anonymous(this="count")).from_(source.copy()).where(exp.false())
    scope = _open_result(statement, compile_select(statement, nothing), "", outer)
    scope.frame.root.title = ""
    return scope


def _open_result(statement: Statement, inner: Select, alias: str, outer: Scope | None) -> Scope:
    """The scope of a SELECT from a subquery."""
    root = Node(inner.scope.frame.root.model, title=f"({summary(inner)})")
    columns: dict[str, Any] = {}

    def column(expression: Any, output: Any) -> Template:
        name = f"q_column{len(columns)}"
        columns[name] = expression
        made = output.clone()
        made.primary_key, made.db_column, made.model = False, None, root.model
        made.set_attributes_from_name(name)
        made.column = name
        return Template("{0}", Cell(root, made), output=output)

    derived = {}
    for output in inner.outputs:
        term = output.term
        flags = [column(term.hidden, term.hidden.output_field)] if term.hidden else []
        name = output.name.lower()
        short = name.rpartition(".")[2] if not output.is_aliased and term.node else name
        made = term.like(column(inner.selected(term), term.output), term.text, hidden_if=flags)
        made.origin = term
        if term.node and (present := have_rows([term])):
            test = condition(present, "")
            test = of_group(test) if inner.is_grouped else test
            made.has_row = column(flag(test.expression), BooleanField())
        derived[name if short in derived else short] = replace(
            made, node=root, name=short, identifies=_apart(term), is_quotient=term.is_quotient
        )
    rows = inner.queryset(columns, ordered=False)
    frame = Frame(root, inner.scope.database, partial(start_from_result, root, rows))
    scope = open_scope(statement, frame, alias, outer)
    scope.derived = derived
    return scope
