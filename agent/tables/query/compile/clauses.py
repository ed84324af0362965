"""Compiles what follows FROM and JOIN in a SELECT."""

from typing import Any

from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.tables.query.compile.sources import conjuncts
from agent.tables.query.language.conditions import of_group
from agent.tables.query.language.grain import check_counts
from agent.tables.query.parse.parser import check_parts, refuse, unwrap, written
from agent.tables.query.plan.nodes import Node, in_order, multiplying
from agent.tables.query.plan.terms import Term
from agent.tables.query.resolve.paths import all_columns, computed_columns, path_of
from agent.tables.query.scope import Scope
from agent.tables.query.select import Output, Select, Sorting, UsualSorting

MAX_COLUMNS = 100
MAX_LIMIT = 2**31


def compile_clauses(scope: Scope, syntax: Any, where: list[Any]) -> Select:
    """Compile all that follows FROM and JOIN. `where` holds the conditions that AND joins."""
    select = Select(scope, _outputs(scope, syntax.expressions))
    scope.outputs = {o.name.lower(): o.term for o in select.outputs if o.is_aliased}
    select.keys = _keys(select, syntax.args.get("group"))
    if having := syntax.args.get("having"):
        with scope.within(clause="HAVING"):
            select.having = [scope.condition(part) for part in conjuncts(having.this)]
    select.sorting = _sorting(select, syntax.args.get("order"))
    _slice(select, syntax)
    is_grouped = select.keys or select.having or any(term.aggregated for term in select.terms)
    if is_grouped or syntax.args.get("distinct") or syntax.parent:
        for output in select.outputs:
            output.term = output.term.compared()
    _group(select, syntax)
    scope.asks_about_own_names |= _is_about_one_row(select)
    compile_where(scope, where)
    check_counts(select)
    _spread(select)
    scope.terms += select.terms
    scope.statement.selects.append(select)
    if not select.sorting and not select.is_grouped:
        select.sorting = _usual_sorting(scope)
    return select


def compile_where(scope: Scope, parts: list[Any]) -> None:
    """Add conditions to the scope's frame."""
    scope.where = parts
    with scope.within(clause="WHERE", settled=set()):
        terms = [scope.condition(part) for part in parts]
    if any(term.aggregated for term in terms):
        raise ToolFailed("An aggregate cannot stand in WHERE. Move that condition to HAVING.")
    scope.frame.conditions += terms


def _outputs(scope: Scope, items: list[Any]) -> list[Output]:
    outputs = []
    for item in items:
        if isinstance(item, exp.Star | exp.Column | exp.Dot) and item.is_star:
            check_parts(item.find(exp.Star))
            outputs += [Output(name, term) for name, term in all_columns(scope, path_of(item)[:-1])]
            is_result = not (item.parent.parent or item.parent.args.get("distinct"))
            computed = computed_columns(scope, path_of(item)) if is_result else ()
            outputs += [Output(term.name, term) for term in computed]
        elif isinstance(item, exp.Alias):
            outputs.append(Output(item.alias, _selected(scope, item.this), is_aliased=True))
            scope.outputs[item.alias.lower()] = outputs[-1].term
        else:
            outputs.append(Output(written(item), _selected(scope, item)))
    if not 0 < len(outputs) <= MAX_COLUMNS:
        raise ToolFailed(f"Select 1 to {MAX_COLUMNS} columns, as in SELECT id FROM ….")
    for output in outputs:
        if output.term.kind == "interval":
            raise ToolFailed("An INTERVAL can only be added to a date.")
    return outputs


def _selected(scope: Scope, node: Any) -> Term:
    computed = computed_columns(scope, path_of(node)) if isinstance(node, exp.Column) else ()
    return next(iter(computed), None) or scope.value(node)


def _listed(select: Select, node: Any) -> Term:
    """A term of GROUP BY or ORDER BY, which may be the number of a selected column."""
    node = unwrap(node)
    if not isinstance(node, exp.Literal):
        return select.scope.value(node)
    if node.is_string:
        return select.scope.value(exp.column(node.name))
    if not (node.name.isdecimal() and 0 < int(node.name) <= len(select.outputs)):
        raise ToolFailed(f"There is no column {written(node)}: {len(select.outputs)} are selected.")
    return select.outputs[int(node.name) - 1].term.compared()


def _keys(select: Select, group: Any) -> list[Term]:
    if not group:
        return []
    check_parts(group, "expressions", "all")
    with select.scope.within(clause="GROUP BY"):
        keys = [_listed(select, node) for node in group.expressions]
    if any(key.aggregated for key in keys):
        raise ToolFailed("An aggregate cannot stand in GROUP BY. Group by the other columns.")
    return keys or [o.term.compared() for o in select.outputs if not o.term.aggregated]


def _sorting(select: Select, order: Any) -> list[Sorting]:
    if not order:
        return []
    check_parts(order, "expressions")
    sorting = []
    with select.scope.within(clause="ORDER BY"):
        for item in order.expressions:
            check_parts(item, "this", "desc", "nulls_first")
            flags = (bool(item.args.get(name)) for name in ("desc", "nulls_first"))
            sorting.append(Sorting(_listed(select, item.this), *flags))
    return sorting


def _usual_sorting(scope: Scope) -> list[Sorting]:
    """The table's own order, of which only the listed fields were kept."""
    view = scope.frame.root.view
    names = [str(name) for name in view.rows.query.order_by[:-1]] if view else []
    columns = [exp.column(name.lstrip("-"), next(iter(scope.aliases))) for name in names]
    pairs = zip(map(scope.value, columns), names, strict=True)
    return [UsualSorting(t, name.startswith("-")) for t, name in pairs if t.kind != "other"]


def _slice(select: Select, syntax: Any) -> None:
    def number(node: Any, least: int) -> int:
        value = select.scope.fixed(node, 10)
        if not isinstance(value, int) or value < least:
            raise ToolFailed("LIMIT and OFFSET take a whole number, such as 10.")
        return min(value, MAX_LIMIT)

    if limit := syntax.args.get("limit"):
        check_parts(limit, "expression", "count", "direction", "limit_options")
        if options := limit.args.get("limit_options"):
            check_parts(options, "rows")
        select.limit = number(
            limit.expression or limit.args.get("count") or exp.Literal.number(1), 1
        )
    if offset := syntax.args.get("offset"):
        check_parts(offset, "expression")
        select.offset = number(offset.expression, 0)


def _group(select: Select, syntax: Any) -> None:
    shown = [output.term for output in select.outputs]
    aggregates = [part for term in select.terms for part in term.walk() if part.is_aggregate]
    distinct = syntax.args.get("distinct")
    if distinct and distinct.args.get("on"):
        refuse(distinct, "Use GROUP BY.")
    select.is_grouped = bool(select.keys or aggregates or select.having or distinct)
    # `SELECT status, count(*)` can mean one thing only. `SELECT name, max(age)` cannot.
    if not select.keys and not any(part.name in ("min", "max") for part in aggregates):
        select.keys = [term for term in shown if select.is_grouped and not term.aggregated]
    elif distinct and not aggregates:
        select.keys = shown
    if select.keys and all(key.is_constant for key in select.keys) and not aggregates:
        select.limit = 1  # as in `SELECT DISTINCT 1`
        select.is_grouped = bool(select.having)
    select.keys = [key for key in select.keys if not key.is_constant]
    if distinct and any(all(k.expression != t.expression for t in shown) for k in select.keys):
        raise ToolFailed("With GROUP BY, leave out DISTINCT or select every grouped column.")
    if not select.is_grouped:
        return
    determined = select.determined()
    for term in select.terms:
        _check_grouped(select, term, determined)
    select.having = [of_group(term) for term in select.having]
    flags = [key.hidden for key in select.keys if key.hidden]
    select.scope.frame.keys = list(dict.fromkeys([*map(select.selected, select.keys), *flags]))


def _check_grouped(select: Select, term: Term, determined: set[Node]) -> None:
    if term.is_aggregate or select.is_key(term):
        return
    node = term.identifies or term.node
    if node and node.root is select.scope.frame.root and node not in determined:
        column = ".".join([*node.path, *([] if term.identifies else [term.name])]) or "id"
        raise ToolFailed(
            f"{column} has several values in a group. Add it to GROUP BY, or put it in an "
            "aggregate. For the row with the highest value, use ORDER BY … DESC LIMIT 1."
        )
    for part in term.parts:
        _check_grouped(select, part, determined)


def _is_about_one_row(select: Select) -> bool:
    """Whether namesakes among the table's own rows would be mixed, or one of them be picked."""
    frame = select.scope.frame
    if select.limit == 1 and not (select.sorting or select.is_grouped):
        return True
    if any(key.identifies is frame.root for key in select.keys):
        return False
    parts = (part for term in select.terms for part in term.walk())
    adds_up = any(part.is_aggregate and part.name != "count" for part in parts)
    return adds_up or bool(frame.own_multiplying(select.terms))


def _spread(select: Select) -> None:
    frame = select.scope.frame
    if select.is_grouped:
        frame.spread = frame.own_multiplying(select.terms)
        return
    frame.spread = frame.own_multiplying(output.term for output in select.outputs)
    frame.spread |= frame.own_multiplying(select.terms) & multiplying(select.scope.joined)
    if repeating := frame.own_multiplying(select.terms) - frame.spread:
        path = ".".join(in_order(repeating)[0].path)
        raise ToolFailed(
            f"A row has many {path}, so they give it no single place. "
            f"Use GROUP BY id ORDER BY max({path}.<column>), or select that column too."
        )
