"""Which table's rows an aggregate runs over, and the queries where that is not what was meant."""

from collections.abc import Iterable

from django.db.models import Q
from pydantic_ai import ToolFailed

from agent.tables.query.plan.nodes import Node, determined_by, in_order, multiplying
from agent.tables.query.plan.terms import Term
from agent.tables.query.scope import Scope
from agent.tables.query.select import Select


def grain_of(scope: Scope, terms: list[Term]) -> tuple[set[Node], Node]:
    """The tables that connect those that `terms` name, and the finest of them."""
    named = _named(scope, terms) or {scope.frame.root}
    if found := _connect(named):
        return found
    paths = sorted({".".join(node.path) for node in multiplying(named)})
    advice = f"To choose rows by it, write sum(x) FILTER (WHERE {paths[-1]}.<column> = …)."
    advice += " Or use id IN (SELECT …)."
    if len(paths) == 1:
        raise ToolFailed(f"A row has many {paths[0]}, so it has no one value to take. {advice}")
    raise ToolFailed(
        f"One aggregate cannot run over both {' and '.join(paths[:2])}. "
        f"Write one for each, as in count({paths[0]}), count({paths[-1]}). {advice}"
    )


def only_chooses(scope: Scope, case: Term) -> bool:
    """Whether a CASE's one test is about other rows than its result, as a FILTER may be."""
    assert case.branch
    test, result, _otherwise = case.branch
    own = _named(scope, [result])
    if not own:  # `THEN 1` counts the rows that are tested, if they have a finest table
        return bool(named := _named(scope, [case])) and not _connect(named)
    tested = _named(scope, [test])
    return not tested <= determined_by(own, tested)


def repeated_amount(scope: Scope, term: Term, finest: Node) -> Term | None:
    """The part of `term` that would be added again for each row of `finest`, if there is one.

    That is `total` in `total - payments.amount`, but not `product.price` in `quantity * …`.
    """

    def is_fine(part: Term) -> bool:
        own = [c.node for c in _columns(part) if c.node and c.node.root is scope.frame.root]
        return finest in determined_by(own, [finest])

    if not is_fine(term):
        amounts = (c for c in _columns(term) if c.kind in ("number", "duration"))
        return next((c for c in amounts if c.node and c.node.root is scope.frame.root), None)
    fine = [part for part in term.parts if is_fine(part)]
    if term.sign in ("×", "÷") and len(fine) > 1:
        return None
    added = term.parts if term.sign in ("+", "−") else fine
    return next(filter(None, (repeated_amount(scope, part, finest) for part in added)), None)


def check_counts(select: Select) -> None:
    """Refuse to count the very row that a group stands for, where it has many of something else."""
    scope = select.scope
    counted = [part.counts for term in select.terms for part in term.walk() if part.counts]
    if not counted or not select.keys:
        return
    read = {node for term in (*select.terms, *scope.frame.conditions) for node in term.nodes}
    used = {s for n in (*read, *scope.joined) if n.root is scope.frame.root for s in n.lineage}
    single = determined_by(filter(None, map(_stands_for, select.keys)), used)
    many = in_order(node for node in used - single if node.view)
    for node in counted:
        if many and node in single and node.view:
            raise ToolFailed(
                f"Each group is one {node.view.title}, and a count takes it once, which gives 1. "
                f"Count what it has many of, as in count({_id_of(scope, many[0])}). "
                f"If you do mean {node.view.title_plural}, "
                f"write count(DISTINCT {_id_of(scope, node)})."
            )


def _stands_for(key: Term) -> Node | None:
    """The table of which a group has one row, or a few namesakes."""
    name = key.node and key.node.view and key.node.view.name_member
    return key.identifies or (key.node if name and name.name == key.name else None)


def _id_of(scope: Scope, node: Node) -> str:
    aliases = (alias for alias, named in scope.aliases.items() if named is node)
    return f"{next(aliases, '.'.join(node.path))}.id"


def _columns(term: Term) -> Iterable[Term]:
    """The columns that its value comes from, without those that are only tested."""
    if term.node:
        return [] if term.name == "*" else [term]
    parts = [] if isinstance(term.expression, Q) else term.parts
    return [column for part in parts for column in _columns(part)]


def _named(scope: Scope, terms: list[Term]) -> set[Node]:
    nodes = (part.node for term in terms for part in term.walk() if part.node)
    return {node for node in nodes if node.root is scope.frame.root}


def _connect(named: set[Node]) -> tuple[set[Node], Node] | None:
    lineages = [node.lineage for node in named]
    common = set.intersection(*map(set, lineages))
    grain = set().union(*lineages) - common | {in_order(common)[-1]}
    for node in in_order(grain):
        if grain <= determined_by([node], grain):
            return grain, node
    return None
