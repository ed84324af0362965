"""The review admin. To use it on another admin site, register the two ModelAdmins there."""

from django.contrib import admin

from conversations.admin.conversation import ConversationAdmin
from conversations.admin.message import MessageAdmin
from conversations.models import Conversation, XiuxianChatMessage

__all__ = ["ConversationAdmin", "MessageAdmin"]

admin.site.register(Conversation, ConversationAdmin)
admin.site.register(XiuxianChatMessage, MessageAdmin)
