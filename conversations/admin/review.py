"""How a reviewer marks one conversation, or many."""

from typing import Any

from django import forms
from django.contrib.admin.models import CHANGE, LogEntry
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import translation
from django.utils.text import capfirst

from conversations.models import Conversation

FIELDS = ["reviewed", "flagged", "review_note"]
BATCH = 500


class NoteField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class ReviewForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Conversation
        fields = FIELDS
        field_classes = {"review_note": NoteField}
        widgets = {"review_note": forms.Textarea({"rows": 4})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            # "Changed" then means changed from what this reviewer saw, not from the row as it is.
            field.show_hidden_initial = True

    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


def mark_all(request: HttpRequest, rows: QuerySet[Conversation], field: str, value: bool) -> int:
    """Set one mark, and record it in each conversation's history as the form would."""
    with translation.override(None):
        label = str(capfirst(ReviewForm.base_fields[field].label))
    changing = list(rows.exclude(**{field: value}).select_related(None).only("title"))
    for start in range(0, len(changing), BATCH):
        batch = changing[start : start + BATCH]
        with transaction.atomic():
            Conversation.objects.filter(pk__in=[row.pk for row in batch]).update(**{field: value})
            message = [{"changed": {"fields": [label]}}]
            LogEntry.objects.log_actions(request.user.pk, batch, CHANGE, message)  # type: ignore[arg-type]
    return len(changing)
