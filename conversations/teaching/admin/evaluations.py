"""The runs of `evaluate_assistant`, in a list and side by side."""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext_lazy as _

from conversations.teaching.admin.base import TenantAdmin
from conversations.teaching.models import Evaluation, Verdict

MAX_COMPARED = 6


class EvaluationAdmin(TenantAdmin):
    """A run's page has it beside the runs before it, or beside those in `?with=`."""

    change_form_template = "admin/conversations/teaching/evaluation.html"
    list_display = [
        *("created_at", "score", "model", "with_examples"),
        *("file_name", "user", "tokens", "duration"),
    ]
    list_filter = ["model", "with_examples"]
    list_select_related = ["user"]
    ordering = ["-pk"]
    fields = ["model"]
    actions = ["compare"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Only the command adds runs."""
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Nobody edits a score."""
        return False

    @admin.display(description=_("score"))
    def score(self, run: Evaluation) -> str:
        """How many were right."""
        return f"{run.right} / {run.total} ({run.right / run.total:.0%})"

    @admin.display(description=_("time taken"), ordering="seconds")
    def duration(self, run: Evaluation) -> str:
        """How long the whole run took."""
        return f"{run.seconds:.0f} s"

    @admin.action(description=_("Show side by side"), permissions=["view"])
    def compare(self, request: HttpRequest, runs: QuerySet[Evaluation]) -> HttpResponse:
        """Open the newest of the runs, beside the others."""
        keys = list(runs.order_by("-pk").values_list("pk", flat=True)[:MAX_COMPARED])
        page = self.url("change", keys[0])
        return HttpResponseRedirect(f"{page}?with={','.join(map(str, keys))}")

    def render_change_form(  # type: ignore[override]
        self, request: HttpRequest, context: dict[str, Any], *, obj: Evaluation, **options: Any
    ) -> HttpResponse:
        """A column for each run, and a row for each question."""
        earlier = self.get_queryset(request).filter(pk__lt=obj.pk).select_related("user")
        if chosen := request.GET.get("with"):
            keys = [key for key in chosen.split(",") if key.isdecimal() and len(key) < 19]
            earlier = earlier.filter(pk__in=keys[:MAX_COMPARED])
        runs = [obj, *earlier.order_by("-pk")[: MAX_COMPARED - 1]]
        context |= {"title": _("Evaluations side by side"), "subtitle": None, "runs": runs}
        context["questions"] = _side_by_side(runs)
        return super().render_change_form(request, context, obj=obj, **options)


def _side_by_side(runs: Sequence[Evaluation]) -> list[dict[str, Any]]:
    """Each question's results, one for each run. Those that differ between runs come first."""
    rows: dict[str, list[Any]] = {}
    for at, run in enumerate(runs):
        for result in run.results:
            cells = rows.setdefault(result["question"], [None] * len(runs))
            cells[at] = result | {"verdict": Verdict(result["verdict"])}

    def rank(row: dict[str, Any]) -> tuple[int, bool]:
        rights = {cell["verdict"] == Verdict.RIGHT for cell in row["cells"] if cell}
        return -len(rights), all(rights)

    return sorted(({"text": text, "cells": cells} for text, cells in rows.items()), key=rank)
