"""Which of a table's columns a chart takes as labels, and which as values."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from django.utils.translation import gettext_lazy

from conversations.rendering.values import DATE_KINDS, Value, format_value

# As many as the style sheet has colours.
MAX_SERIES = 8
MAX_PANELS = 4
# Columns whose sizes differ by more would flatten each other on one axis.
MAX_RATIO = 8
# A length of time is drawn in the first of these units that its column fills twice.
TIME_UNITS = {
    timedelta(days=1): gettext_lazy("%(title)s (days)"),
    timedelta(hours=1): gettext_lazy("%(title)s (hours)"),
    timedelta(minutes=1): gettext_lazy("%(title)s (minutes)"),
    timedelta(seconds=1): gettext_lazy("%(title)s (seconds)"),
}


@dataclass(frozen=True)
class Series:
    """A value for each of a chart's keys; None where it has none."""

    name: str
    values: list[Decimal | None]

    @property
    def numbers(self) -> list[Decimal]:
        """The values that are not empty."""
        return [value for value in self.values if value is not None]


@dataclass(frozen=True)
class Panel:
    """Series that share an axis."""

    title: str
    series: list[Series]


@dataclass(frozen=True)
class ChartData:
    """`keys` are what the values are of, such as months or names, and `kind` is their kind."""

    axis_title: str
    kind: str
    keys: list[Value]
    panels: list[Panel]
    # Whether a line may join the keys. Pairs of names, for example, follow no one order.
    is_sequence: bool


def chart_data(columns: list[str], kinds: list[str], rows: list[list[Value]]) -> ChartData | None:
    """What to draw, or None if there are no labels, no numbers, or too many series."""
    columns, kinds, rows = _durations_as_numbers(columns, kinds, rows)
    labels, measures = _split_columns(kinds, rows)
    if not labels or not measures or len(measures) > MAX_SERIES:
        return None
    is_numbered = all(kinds[index] == "number" for index in labels)
    if not is_numbered and (grouping := _second_grouping(labels, kinds, rows)):
        axis, group = grouping
        keys = list(dict.fromkeys(row[axis] for row in rows))
        groups = list(dict.fromkeys(row[group] for row in rows))
        cells = {(row[axis], row[group]): row for row in rows}
        panels = []
        for measure in measures:
            found = {pair: _number(row[measure]) for pair, row in cells.items()}
            series = [
                Series(format_value(name, kinds[group]), [found.get((key, name)) for key in keys])
                for name in groups
            ]
            panels.append(Panel(columns[measure], series))
        labels = [axis]
    else:
        keys = [row[labels[0]] if len(labels) == 1 else _joined(row, labels, kinds) for row in rows]
        panels = _by_size(
            [Series(columns[index], [_number(row[index]) for row in rows]) for index in measures]
        )
    if len(panels) > MAX_PANELS:
        return None
    kind = kinds[labels[0]] if len(labels) == 1 else "text"
    title = " · ".join(columns[index] for index in labels)
    return ChartData(title, kind, keys, panels, is_sequence=len(labels) == 1 or is_numbered)


def _durations_as_numbers(
    columns: list[str], kinds: list[str], rows: list[list[Value]]
) -> tuple[list[str], list[str], list[list[Value]]]:
    columns, kinds, rows = list(columns), list(kinds), list(map(list, rows))
    for at in (at for at, kind in enumerate(kinds) if kind == "duration"):
        lengths = [(row, value) for row in rows if isinstance(value := row[at], timedelta)]
        longest = max((abs(length) for _row, length in lengths), default=timedelta())
        unit = next((unit for unit in TIME_UNITS if longest >= 2 * unit), min(TIME_UNITS))
        columns[at], kinds[at] = TIME_UNITS[unit] % {"title": columns[at]}, "number"
        for row, length in lengths:
            row[at] = Decimal(str(round(length / unit, 2))).normalize() + 0
    return columns, kinds, rows


def _split_columns(kinds: list[str], rows: list[list[Value]]) -> tuple[list[int], list[int]]:
    """The numbers at the end of a row are its measures, and what is before them is its label."""
    indexes = list(range(len(kinds)))
    others = [index for index in indexes if kinds[index] != "number"]
    if not others:  # a year and a month, say: as many as tell the rows apart
        count = 1
        while count < len(kinds) - 1 and len({tuple(row[:count]) for row in rows}) < len(rows):
            count += 1
        labels, measures = indexes[:count], indexes[count:]
    elif kinds[-1] == "number":
        labels, measures = indexes[: others[-1] + 1], indexes[others[-1] + 1 :]
    else:
        labels, measures = others, [index for index in indexes if index not in others]
    return labels, [i for i in measures if any(isinstance(row[i], Decimal) for row in rows)]


def _second_grouping(
    labels: list[int], kinds: list[str], rows: list[list[Value]]
) -> tuple[int, int] | None:
    """The column for the axis, and the one whose values each become a series."""
    if len(labels) != 2 or len({(row[labels[0]], row[labels[1]]) for row in rows}) < len(rows):
        return None
    counts = {index: len({row[index] for row in rows}) for index in labels}
    first, second = sorted(labels, key=lambda index: kinds[index] not in DATE_KINDS)
    for axis, group in ((first, second), (second, first)):
        if counts[group] <= MAX_SERIES and counts[axis] < len(rows):
            return axis, group
        if kinds[axis] in DATE_KINDS:
            break
    return None


def _by_size(series: list[Series]) -> list[Panel]:
    """A panel for each group of series whose values are of a similar size."""
    groups: list[list[Series]] = []
    for one in series:
        for group in groups:
            small, large = sorted(max(map(abs, each.numbers)) for each in (one, group[0]))
            if large <= small * MAX_RATIO:
                group.append(one)
                break
        else:
            groups.append([one])
    return [Panel(group[0].name if len(group) == 1 else "", group) for group in groups]


def _joined(row: list[Value], labels: list[int], kinds: list[str]) -> str:
    return " · ".join(format_value(row[index], kinds[index]) for index in labels)


def _number(value: Value) -> Decimal | None:
    return value if isinstance(value, Decimal) else None
