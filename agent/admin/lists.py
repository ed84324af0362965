"""A ModelAdmin's list as it opens: its rows and its filters."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar
from urllib.parse import urlsplit

from django.contrib.admin import SimpleListFilter
from django.contrib.admin.views.main import ERROR_FLAG, IGNORED_PARAMS, SEARCH_VAR
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from agent.admin.hooks import ViewEnded, overrides
from agent.admin.visits import Page, PageRefused, leads_to, page_url, plain_text, visit
from agent.orm_internals import has_same_condition, with_late_filters
from agent.tables.computed import with_keys
from agent.tables.list_filters import Choices, ListFilter
from agent.tables.secrets import Secrets, noting_rows

T = TypeVar("T")
MAX_REDIRECTS = 3


def list_url(request: HttpRequest, admin: Any, choices: Choices) -> str:
    """The list's address with these filters."""
    url = page_url(request, admin, "changelist")
    kept = {name: value for name, value in choices.items() if value is not None}
    # A list that redirects to a default filter takes an empty search for "no filter".
    return f"{url}?{urlencode(kept or {SEARCH_VAR: ''})}" if choices else url


def visit_list(
    outer: HttpRequest,
    admin: Any,
    url: str,
    work: Callable[[Any, Any], T],
    keys: Collection[Any] = (),
) -> T:
    """Open the list at `url`, and call `work` with its request and its ChangeList.

    The view ends once it has that, whose one page holds just the rows with `keys`: so no row is
    counted, and nothing is drawn. A project's own view may still refuse after that, so with no
    `keys` it runs to its end. Raises PermissionDenied.
    """
    runs_on = not keys and bool(overrides(admin, "changelist_view"))

    def read(page: Page) -> T:
        found = []

        def catch(get_instance: Any, request: HttpRequest) -> Any:
            found.append((request, changelist := get_instance(request)))
            if not runs_on:
                raise ViewEnded
            return changelist

        response = page.respond(
            get_changelist=lambda get, *args, **kwargs: _with_page_of(keys, get(*args, **kwargs)),
            get_changelist_instance=catch,
        )
        if found and (response is None or response.status_code == 200):
            request, changelist = found[-1]
            if changelist.is_refiltered():
                raise PermissionDenied(
                    f"{url} filters its rows once it has its page; do that in get_queryset"
                )
            return work(request, changelist)
        if response.status_code == 200:
            raise PermissionDenied(f"{url} is a page of its own, with no ChangeList")
        raise PageRefused(url, response)

    for _redirect in range(MAX_REDIRECTS):
        try:
            return visit(outer, admin, url, read)
        except PageRefused as refused:
            query = urlsplit(refused.location or "").query
            if not leads_to(refused.location, url) or ERROR_FLAG in QueryDict(query):
                raise
            url = f"{urlsplit(url).path}?{query}"
    raise PermissionDenied(f"{url} keeps redirecting")


def read_filters(
    request: HttpRequest, changelist: Any, secrets: Secrets
) -> tuple[list[ListFilter], list[str]]:
    """The filters that a query may set, and those that apply now, in the user's words."""
    changelist.add_facets = False  # they would count the rows of each choice
    loaded = getattr(changelist, "rows_of_filters", ())
    filters, applied, params = [], [], choices_of(changelist)
    titles = {SEARCH_VAR: _("Search")}
    unexplained = dict(params)
    for spec in changelist.filter_specs:
        title, names = plain_text(spec.title), spec.expected_parameters()
        titles |= dict.fromkeys(names, title)
        used = [unexplained.pop(name) for name in names if name in unexplained]
        is_on = _narrows(spec, request, changelist.root_queryset)
        if is_on or used:
            applied.append(_words(title, _selected(spec, changelist, used)))
        if isinstance(spec, SimpleListFilter):
            choices = dict(_choices(spec, is_set=bool(used)))
            labels = secrets.texts(list(choices.values()), loaded)
            choices = dict(zip(choices, labels, strict=True))
            filters.append(ListFilter(str(spec.parameter_name), title, choices, is_on))
    applied += [_words(titles.get(name, name), str(text)) for name, text in unexplained.items()]
    for name in sorted(params.keys() - {own.name for own in filters}):
        filters.append(ListFilter(name, titles.get(name, name), {None: _("All")}, is_on=True))
    return filters, secrets.texts(applied, loaded)


def choices_of(changelist: Any) -> dict[str, str | None]:
    """The parameters of a list's address that pick rows."""
    return {
        name: value
        for name, value in changelist.params.items()
        if value and (name == SEARCH_VAR or name not in IGNORED_PARAMS)
    }


def _with_page_of(keys: Collection[Any], base: Any) -> Any:
    class ChangeList(base):  # type: ignore[misc]
        def get_filters(self, request: HttpRequest) -> Any:
            with noting_rows() as self.rows_of_filters:  # their labels may show secrets
                return super().get_filters(request)

        def get_results(self, request: HttpRequest) -> None:
            whole: Any = self.queryset, self.root_queryset  # type: ignore[has-type]
            self.queryset = page = with_keys(whole[0], keys) if keys else whole[0].none()
            self.root_queryset = whole[1].none()
            self.list_per_page, self.page_num = len(keys) + 1, 1
            super().get_results(request)
            if not has_same_condition(self.queryset, page):
                raise PermissionDenied(
                    f"{base.__name__}.get_results filters the rows; do that in get_queryset"
                )
            self.queryset, self.root_queryset = whole
            self.rows_as_opened = whole[0].all(), page.all()

        def is_refiltered(self) -> bool:
            """Whether its rows, or those of its page, have other conditions than it began with."""
            return any(
                isinstance(rows, QuerySet)
                and not has_same_condition(with_late_filters(rows), with_late_filters(opened))
                for rows, opened in zip(
                    (self.queryset, self.result_list), self.rows_as_opened, strict=True
                )
            )

    return ChangeList


def _narrows(spec: Any, request: HttpRequest, rows: Any) -> bool:
    filtered = spec.queryset(request, rows)
    return filtered is not None and not has_same_condition(filtered, rows)


def _selected(spec: Any, changelist: Any, used: list[Any]) -> str:
    # With no parameter, Django's own choices say "All", whatever the filter does.
    if used or not type(spec).choices.__module__.startswith("django."):
        for choice in spec.choices(changelist):
            if choice.get("selected") and choice.get("display"):
                return plain_text(choice["display"])
    return ", ".join(used) or _("as the list opens")


def _choices(spec: Any, *, is_set: bool) -> Iterator[tuple[str | None, str]]:
    if is_set:
        yield None, _("All")
    for value, label in spec.lookup_choices:
        yield None if value is None else str(value), plain_text(label)


def _words(title: str, choice: str) -> str:
    return _("%(filter)s: %(choice)s") % {"filter": title, "choice": choice}
