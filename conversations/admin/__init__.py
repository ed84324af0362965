"""The review admin. To use it on another admin site, register its ModelAdmins there."""

from django.contrib import admin

from conversations.admin.conversation import ConversationAdmin
from conversations.admin.message import MessageAdmin
from conversations.models import Conversation, XiuxianChatMessage
from conversations.teaching.admin import (
    DefinitionAdmin,
    EvaluationAdmin,
    SavedQuestionAdmin,
    VerifiedQuestionAdmin,
)
from conversations.teaching.models import Definition, Evaluation, SavedQuestion, VerifiedQuestion

__all__ = [
    "ConversationAdmin",
    "DefinitionAdmin",
    "EvaluationAdmin",
    "MessageAdmin",
    "SavedQuestionAdmin",
    "VerifiedQuestionAdmin",
]

admin.site.register(Conversation, ConversationAdmin)
admin.site.register(XiuxianChatMessage, MessageAdmin)
admin.site.register(Definition, DefinitionAdmin)
admin.site.register(VerifiedQuestion, VerifiedQuestionAdmin)
admin.site.register(SavedQuestion, SavedQuestionAdmin)
admin.site.register(Evaluation, EvaluationAdmin)
