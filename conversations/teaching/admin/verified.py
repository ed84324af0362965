"""The admin of verified questions, and the way to it from an answer in a transcript."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from conversations.common.tenants import tenant_of
from conversations.models import Conversation, XiuxianChatMessage
from conversations.teaching.admin.forms import try_query
from conversations.teaching.admin.queries import LessonAdmin
from conversations.teaching.answers import choices_in, queries_of, question_of
from conversations.teaching.models import QUESTION_LENGTH, VerifiedQuestion, wording_key


class VerifiedQuestionAdmin(LessonAdmin):
    """With `?answer=ID`, its form starts from that answer and leads back to it."""

    fields = ["question", "sql", "answers"]
    list_display = ["question", "query", "runs", "author", "updated_at"]
    search_fields = ["question", "sql"]

    def get_urls(self) -> list[URLPattern]:
        """Add the addresses of the two buttons under an answer."""
        return [
            self.route("correct/<int:pk>/", self.correct_view, "correct"),
            self.route("verify/<int:pk>/", self.verify_view, "verify"),
            *super().get_urls(),
        ]

    def correct_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Open the form of the answer's question, which may have been verified before."""
        known = self._known(request, question_of(self._answer(request, pk)))
        page = self.url("change", known.pk) if known else self.url("add")
        return HttpResponseRedirect(f"{page}?answer={pk}")

    def verify_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Save the answer's question and query as they are, or else open the form."""
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        answer = self._answer(request, pk)
        row = VerifiedQuestion(**_as_asked(answer))
        known = self._known(request, row.question)
        if known and known.sql != row.sql:
            text = _("This question is verified already, with the query below.")
            self.message_user(request, text, messages.WARNING)
            return self.correct_view(request, pk)
        if not known:
            is_whole = len(queries_of(answer)) == 1 and 0 < len(row.question) <= QUESTION_LENGTH
            if not (result := is_whole and try_query(request, row.sql, row.answers).result):
                text = _("This answer cannot be verified as it is. Please check it below.")
                self.message_user(request, text, messages.WARNING)
                return self.correct_view(request, pk)
            row.answers = result.answers
            with transaction.atomic():
                self.save_model(request, row, None, change=False)
                self.log_addition(request, row, [{"added": {}}])
        return self._back_to(request, answer, known or row)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """The question and the query of the answer."""
        answer = self._source(request)
        return _as_asked(answer) if answer else super().get_changeform_initial_data(request)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Show what the user said about the answer."""
        context["answer"] = self._source(request)
        return super().render_change_form(request, context, *args, **kwargs)

    def response_add(self, request: HttpRequest, obj: Any, *args: Any, **kwargs: Any) -> Any:
        """Go back to the transcript, if the reviewer came from one."""
        if "_save" in request.POST and (answer := self._source(request)):
            return self._back_to(request, answer, obj)
        return super().response_add(request, obj, *args, **kwargs)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        """Go back to the transcript, if the reviewer came from one."""
        if "_save" in request.POST and (answer := self._source(request)):
            return self._back_to(request, answer, obj)
        return super().response_change(request, obj)

    def _known(self, request: HttpRequest, question: str) -> VerifiedQuestion | None:
        return self.get_queryset(request).filter(key=wording_key(question)).first()

    def _source(self, request: HttpRequest) -> XiuxianChatMessage | None:
        pk = request.GET.get("answer", "")
        return self._answer(request, int(pk)) if pk.isdecimal() and len(pk) < 19 else None

    def _answer(self, request: HttpRequest, pk: int) -> XiuxianChatMessage:
        """An answer that this reviewer may read, and whose tenant they can teach."""
        site = self.admin_site
        if not (self.has_add_permission(request) and site.is_registered(Conversation)):
            raise PermissionDenied
        transcripts = site.get_model_admin(Conversation)
        if not transcripts.has_view_or_change_permission(request):
            raise PermissionDenied
        answers = XiuxianChatMessage.objects.filter(
            role=XiuxianChatMessage.Role.ASSISTANT,
            conversation__in=transcripts.get_queryset(request).values("pk"),
        )
        answer = get_object_or_404(answers, pk=pk)
        if not transcripts.has_view_or_change_permission(request, answer.conversation):
            raise PermissionDenied
        if answer.conversation.tenant not in (tenant_of(request), None):
            raise PermissionDenied(_("Only a reviewer of its own organisation can verify it."))
        return answer

    def _back_to(self, request: HttpRequest, answer: XiuxianChatMessage, row: Any) -> HttpResponse:
        link = format_html('<a href="{}">{}</a>', self.url("change", row.pk), row)
        text = _("“{question}” is verified. Similar questions get its query as an example.")
        self.message_user(request, format_html(text, question=link), messages.SUCCESS)
        transcript = reverse(
            "admin:conversations_conversation_change",
            args=[answer.conversation_id],
            current_app=self.admin_site.name,
        )
        return HttpResponseRedirect(f"{transcript}?message={answer.pk}")


def _as_asked(answer: XiuxianChatMessage) -> dict[str, Any]:
    """Its question, with the last query that ran, or else the last that was refused."""
    sql = (queries_of(answer) or queries_of(answer, "error") or [""])[-1].strip()
    return {"question": question_of(answer), "sql": sql, "answers": choices_in(answer, sql)}
