"""From the names in a query to tables, relations and columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any

from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.tables.query.parse.parser import refuse
from agent.tables.query.plan.nodes import Node
from agent.tables.query.plan.terms import Term, constant
from agent.tables.query.resolve.columns import (
    follow,
    id_term,
    member_term,
    row_term,
    shown_term,
    view_of,
)
from agent.tables.query.scope import Scope, compiles
from agent.tables.schema import member_names
from agent.tables.table import Table
from agent.tables.table_view import Member, TableView
from agent.tables.tables import Tables, pick


class UnknownName(ToolFailed):
    """A name is none of the columns that could stand there."""


def find_table(tables: Sequence[Table], name: str) -> Table:
    """The table with this name, in any case, singular or plural. Raises ToolFailed."""
    return Tables.of(tables).find(name)


def find_member(view: TableView, name: str) -> Member | None:
    """The listed field or relation with this name or title."""
    members = view.members.values()
    if name in view.members:
        return view.members[name]
    relations = [m for m in members if m.is_relation]
    return (
        pick(name, [(m, m.name) for m in members], plurals=False)
        or pick(name.lower().removesuffix("_set"), [(m, m.name) for m in relations])
        or pick(name, [(m, m.title) for m in members], plurals=False)
        or pick(name, [(m, t.name) for m in relations if (t := m.table or m.entry)])
    )


def path_of(node: Any) -> list[str]:
    """The names in `a.b.c` or `a__b__c`."""
    if isinstance(node, exp.Dot):
        return path_of(node.this) + path_of(node.expression)
    if isinstance(node, exp.Column):
        return [name for part in node.parts for name in path_of(part)]
    if not isinstance(node, exp.Identifier | exp.Star):
        refuse(node)
    return str(node.name).split(".")


@compiles(exp.Column, exp.Dot, parts="this table db catalog expression")
def column(scope: Scope, node: Any) -> Term:
    """A column, a path, or the name of something selected."""
    path = path_of(node)
    if path[1:] and path[-1] == "*" and scope.clause == "aggregate":  # count(orders.*)
        path[-1] = "id"
    output = scope.outputs.get(path[0].lower()) if len(path) == 1 else None
    if output and scope.clause in ("GROUP BY", "HAVING", "ORDER BY"):
        return output.compared()
    try:
        return _resolve(scope, path)
    except UnknownName:
        if output:
            return output.compared()
        is_value = node.arg_key != "this" or isinstance(node.parent, exp.If)
        if len(path) == 1 and node.this.quoted and is_value and not _is_listed(node):
            return constant(node.name)  # "text", as MySQL and SQLite allow
        raise


def all_columns(scope: Scope, path: list[str]) -> Iterator[tuple[str, Term]]:
    """What `*` or `path.*` stands for: the listed values that a row has one of."""
    if scope.derived is not None:
        yield from scope.derived.items()
        return
    nodes = [_resolve(scope, [*path, "id"]).identifies] if path else scope.joined
    for node in filter(None, nodes):
        if not node.model._meta.is_composite_pk:
            yield "id", id_term(node)
        yield from _single_values(node, scope.database)


def computed_columns(scope: Scope, path: list[str]) -> Iterator[Term]:
    """The computed columns that `name`, `alias.name` or a `*` stands for, ready to be shown."""
    *alias, name = path
    nodes = [scope.aliases.get(".".join(alias).lower())] if alias else scope.joined
    views = [(node, node.view) for node in nodes if node and node.view]
    if name == "*":
        found = [(node, member) for node, view in views for member in view.members.values()]
    else:
        found = [(node, m) for node, view in views if (m := find_member(view, name))]
    for node, member in found if name == "*" or len(found) == 1 else ():
        if member.computed:
            yield shown_term(node, member, scope.database)


def _single_values(node: Node, database: str, only: Any = None) -> Iterator[tuple[str, Term]]:
    view = view_of(node)
    for member in view.members.values():
        is_back = member.table or member.entry
        if member.many or is_back or member.computed or (only and member.name not in only):
            continue
        if member.is_relation and view.follow(member).refused:
            continue
        if member.listed and not getattr(member.field, "primary_key", False):
            yield member.name, member_term(node, member, database)
        if member.beyond:
            names = {path.partition("__")[0] for path in member.beyond}
            for name, term in _single_values(follow(node, member), database, names):
                yield f"{member.name}.{name}", term


def _is_listed(node: Any) -> bool:
    return isinstance(node.parent, exp.Select | exp.Group | exp.Anonymous)


def _resolve(scope: Scope, path: list[str]) -> Term:
    scopes = [scope]
    while scopes[-1].outer:
        scopes.append(scopes[-1].outer)
    first = path[0].lower()
    # In WHERE, `customer.id` is the outer query's customer rather than this table's relation.
    if len(path) > 1:
        for owner in scopes if scope.clause in ("WHERE", "ON") else scopes[:1]:
            if first in owner.aliases:
                return _lend(scopes, owner, _from_alias(owner, first, path[1:]))
    for owner in scopes:
        if term := _unqualified(owner, path):
            return _lend(scopes, owner, term)
    if scope.derived is not None:
        if first in scope.derived:
            raise ToolFailed(f"Select {'.'.join(path)} inside the subquery.")
        raise _unknown(path[0], "the subquery", scope.derived)
    names = [name for node in scope.joined for name in member_names(view_of(node))]
    raise _unknown(path[0], _called(scope.frame.root), names, _way_to(scope.frame.root, path[0]))


def _lend(scopes: list[Scope], owner: Scope, term: Term) -> Term:
    """A column of a query further out is noted in those inside it, and says whose it is."""
    root = owner.frame.root
    if owner is not scopes[0] and root.view:
        words = _("that %(row)s") if term.identifies is root else _("that %(row)s's %(value)s")
        term = replace(term, text=words % {"row": root.view.title, "value": term.text})
    for borrower in scopes[: scopes.index(owner)]:
        borrower.borrowed.append(term)
    return term


def _from_alias(scope: Scope, alias: str, path: list[str]) -> Term:
    if scope.derived is None:
        return _walk(scope.aliases[alias], path, scope.database)
    if not (term := scope.derived.get(".".join(path).lower())):
        raise _unknown(".".join(path), "the subquery", scope.derived)
    return term


def _unqualified(scope: Scope, path: list[str]) -> Term | None:
    first = path[0].lower()
    if scope.derived is not None:
        return scope.derived.get(".".join(path).lower())
    owners = [node for node in scope.joined if _step(node, path[0], scope.database)]
    if len(owners) > 1:
        # A JOIN's two sides may share a key, as in USING (customer_id).
        terms = [_walk(node, path, scope.database) for node in owners]
        if not all(t.identifies and t.identifies is terms[0].identifies for t in terms):
            alias = next(name for name, node in scope.aliases.items() if node is owners[0])
            raise ToolFailed(f"Several tables have {path[0]}. Say whose, as in {alias}.{path[0]}.")
    if owners:
        return _walk(owners[0], path, scope.database)
    named = scope.aliases.get(first) or pick(first, [(n, _called(n)) for n in scope.joined])
    return _walk(named, path[1:], scope.database) if named else None


def _walk(node: Node, path: list[str], database: str) -> Term:
    if not path:
        return row_term(node, database)
    name, *rest = path
    view = view_of(node)
    if view.refused:
        raise ToolFailed(f"This user may not read {'.'.join(node.path)}.")
    member = find_member(view, name)
    if member and rest and member.is_relation:
        return _walk(follow(node, member), rest, database)
    if not (term := _step(node, name, database, rest)):
        raise _unknown(name, _called(node), member_names(view), _way_to(node, name))
    return term()


def _step(
    node: Node, name: str, database: str, rest: Sequence[str] = ()
) -> Callable[[], Term] | None:
    """How to get the term that `name` stands for in `node`, or None if it stands for nothing."""
    view, lowered = view_of(node), name.lower()
    key_names = ("id", "pk", node.model._meta.pk.name.lower(), f"{_called(node)}_id")
    member = find_member(view, name)
    if member and rest and not member.is_relation:
        raise ToolFailed(f"{member.name} is not a relation, so no dot can follow it.")
    if member:
        return partial(member_term, node, member, database)
    relations = [member for member in view.members.values() if member.is_relation]
    for relation in relations if not rest else ():
        stored_as = str(getattr(relation.field, "column", ""))
        if lowered in (f"{relation.name.lower()}_id", stored_as.lower()):
            return partial(_foreign_key, node, relation)
    if lowered in key_names and view.labelled and not rest:
        return partial(id_term, node)
    for relation in relations:  # customer__name, or customer_name
        tail = lowered.removeprefix(f"{relation.name.lower()}_")
        if tail != lowered and (tail.startswith("_") or tail in view.follow(relation).members):
            return partial(_walk, follow(node, relation), [tail.removeprefix("_"), *rest], database)
    return None


def _foreign_key(node: Node, relation: Member) -> Term:
    target = follow(node, relation)
    if not view_of(target).labelled:
        raise _unknown(f"{relation.name}_id", _called(node), member_names(view_of(node)))
    return replace(id_term(target, node), name=f"{relation.name}_id")


def _way_to(node: Node, name: str) -> str | None:
    """A path that ends in `name` one relation away, such as `customer.city` for `city`."""
    view = view_of(node)
    for member in (m for m in view.members.values() if m.is_relation and not m.entry):
        wanted = name.lower()
        if wanted in view.follow(member).members:
            return ".".join([*node.path, member.name, wanted])
    return None


def _unknown(name: str, owner: str, names: Iterable[str], way: str | None = None) -> UnknownName:
    names = list(dict.fromkeys(names))
    close = way or next(iter(get_close_matches(name.lower(), names, 1, 0.7)), None)
    advice = f"Did you mean {close}?" if close else "Text needs 'single quotes'."
    return UnknownName(f"{owner} has no column {name[:80]}. {advice} It has: {', '.join(names)}.")


def _called(node: Node) -> str:
    view = view_of(node)
    return view.table.name if view.table else ".".join(node.path)
