"""FROM and JOIN. A join along a listed relation is the same as a dotted path."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.orm_internals import start_joins
from agent.tables.query.parse.parser import check_parts, refuse, unwrap, written
from agent.tables.query.plan.frame import Frame
from agent.tables.query.plan.nodes import Node
from agent.tables.query.plan.portable import is_null
from agent.tables.query.plan.terms import Term, condition, joined
from agent.tables.query.resolve.columns import follow, view_of
from agent.tables.query.resolve.paths import find_member, find_table, path_of
from agent.tables.query.scope import Scope, Statement
from agent.tables.table import Table
from agent.tables.table_view import Member, TableView

MAX_SELECTS = 24


def open_table(
    statement: Statement, table: Table, alias: str = "", outer: Scope | None = None
) -> Scope:
    """The scope of a SELECT from `table`. A subquery reads the same database as its outer query."""
    database = outer.database if outer else table.rows.db
    above = outer and outer.frame.root.view and outer.frame.root.view.table
    if above and above.write_database != table.write_database:
        raise ToolFailed(f"{table.name} is in another database. Query it by itself first.")
    statement.before_reading(database)
    root = Node(table.model, TableView.of(statement.catalog, statement.tables, table))
    frame = Frame(root, database, partial(start_joins, root, table.rows, database))
    return open_scope(statement, frame, alias.partition("?")[0] or table.name, outer)


def open_scope(statement: Statement, frame: Frame, alias: str, outer: Scope | None) -> Scope:
    """A scope over `frame`, counted among the statement's."""
    if len(statement.scopes) >= MAX_SELECTS:
        raise ToolFailed("The statement has too many subqueries. Split it into several.")
    scope = Scope(statement, frame, outer, {alias.lower(): frame.root}, [frame.root])
    statement.scopes.append(scope)
    return scope


def table_name(source: Any) -> str:
    """The name of a table after FROM or JOIN, without its schema."""
    if not isinstance(source, exp.Table) or not isinstance(source.this, exp.Identifier):
        refuse(source, "Name a table here, or use IN (SELECT …).")
    check_parts(source, "this", "alias", "db")
    if source.alias_column_names:
        refuse(source, "Name the columns with AS.")
    return source.name


def conjuncts(node: Any) -> list[Any]:
    """The conditions that AND joins."""
    node = unwrap(node)
    if isinstance(node, exp.And):
        return conjuncts(node.this) + conjuncts(node.expression)
    return [] if node is None else [node]


def add_join(scope: Scope, join: Any, where: list[Any]) -> None:
    """Read a JOIN as a relation. An inner join's other conditions move to `where`."""
    check_parts(join, "this", "on", "using", "side", "kind")
    if join.side not in ("", "LEFT") or join.kind not in ("", "INNER", "OUTER", "CROSS"):
        refuse(join, "Start FROM the table whose rows must all appear, and use LEFT JOIN.")
    name = table_name(join.this)
    if scope.derived is not None or name.lower() in scope.statement.named_selects:
        refuse(join, "A subquery cannot be joined. Use IN (SELECT …), or dotted paths.")
    alias = (join.this.alias or name.partition("?")[0]).lower()
    if alias in scope.aliases:
        raise ToolFailed(f"Two tables are called {alias}. Give each its own alias.")
    given = conjuncts(join.args.get("on"))
    links = given if given or join.side or join.args.get("using") else where
    parent, member, link = _relation(scope, join, alias, links)
    if link is not None:
        links[:] = [other for other in links if other is not link]
    taken = parent.children.get(member.name) in scope.joined
    node = scope.aliases[alias] = follow(parent, member, apart=taken)
    scope.joined.append(node)
    if join.side:
        _restrict(scope, node, alias, given)
    else:
        where += given
        scope.frame.conditions.append(_is_present(node))


def _is_present(node: Node) -> Term:
    """A row that points to a hidden one still has one, so it stays."""
    pointer = node.foreign_key if node.parent and node.parent.view else None
    always = pointer and not pointer.column.null and not pointer.node.parent
    words = _("%(value)s is not empty") if pointer else _("there are %(value)s")
    text = "" if always else words % {"value": node.title}
    column = Term(node.pk, "other", node.title, node=node, hidden_if=())
    return condition(~is_null(pointer or node.pk), text, column)


def _restrict(scope: Scope, node: Node, alias: str, conditions: list[Any]) -> None:
    """A LEFT JOIN's other conditions choose among the joined rows, and drop no row of FROM."""
    if not conditions:
        return
    view = view_of(node)
    if not view.table or (node.foreign_key and node.parent and node.parent.view):
        refuse(conditions[0], "Move it from ON to WHERE, or into a CASE.")
    inner = open_table(
        scope.statement, replace(view.table, rows=view.rows.using(scope.database)), alias
    )
    with inner.within(clause="ON"):
        inner.frame.conditions = [inner.condition(part) for part in conditions]
    node.restrict(inner.frame.rows())
    node.title += f" ({joined(inner.frame.conditions).text})"


def _relation(scope: Scope, join: Any, alias: str, links: list[Any]) -> tuple[Node, Member, Any]:
    """The relation that a JOIN follows, and the condition that says so."""
    candidates = list(_relations_to(scope, table_name(join.this)))
    using = [name.name for name in join.args.get("using") or ()]
    for parent, member in candidates:
        near = {name for name, node in scope.aliases.items() if node is parent}
        here, there = _key_names(view_of(parent), member)
        if len(using) == 1 and using[0].lower() in here & there:
            return parent, member, None
        for link in links:
            sides = (link.this, link.expression) if isinstance(link, exp.EQ) else ()
            pair = [[n.lower() for n in path_of(s)] for s in sides if isinstance(s, exp.Column)]
            for ours, theirs in (pair, pair[::-1]) if len(pair) == 2 else ():
                if _is_key(ours, near, here) and _is_key(theirs, {alias}, there):
                    return parent, member, link
    relations = [m for m in view_of(scope.frame.root).members.values() if m.is_relation]
    paths = [".".join([*p.path, m.name]) for p, m in candidates] or [m.name for m in relations]
    advice = f"Drop it, and write {' or '.join(f'{path}.<column>' for path in paths[:4])}."
    raise ToolFailed(
        f"{written(join)} follows no relation. {advice if paths else 'Use IN (SELECT …).'}"
    )


def _relations_to(scope: Scope, name: str) -> Iterator[tuple[Node, Member]]:
    by_name = [(node, find_member(view_of(node), name)) for node in scope.joined]
    named = [(node, member) for node, member in by_name if member and member.is_relation]
    try:
        table = find_table(scope.statement.tables, name)
    except ToolFailed:
        if not named:
            raise
        yield from named
        return
    stored: Any = table.model._meta.concrete_model
    for node in scope.joined:
        view = view_of(node)
        for member in (m for m in view.members.values() if m.is_relation):
            if not issubclass(member.field.related_model, stored):
                continue
            target = view.follow(member).table
            is_back = member.table or member.entry
            if (
                target
                and target.model is table.model
                and (not is_back or target.name == table.name)
            ):
                yield node, replace(member, table=table)


def _key_names(view: TableView, member: Member) -> tuple[set[str], set[str]]:
    """What the two sides of a relation may be called in ON."""
    field = member.field
    if field.many_to_many:
        return {member.name.lower(), f"{member.name.lower()}.id"}, {"id"}
    forward = field if field.concrete else field.remote_field
    if not getattr(forward, "concrete", False):
        return {member.name.lower()}, {"id"}
    target = forward.target_field
    pointers = {forward.name, forward.attname, forward.column, f"{forward.name}.id"}
    keys = {target.name, target.column, *(["id", "pk", forward.attname] * target.primary_key)}
    here, there = (pointers, keys) if field.concrete else (keys, pointers)
    return {name.lower() for name in here}, {name.lower() for name in there}


def _is_key(path: list[str], aliases: set[str], names: set[str]) -> bool:
    return ".".join(path[1:] if path[0] in aliases and len(path) > 1 else path) in names and (
        len(path) == 1 or path[0] in aliases
    )
