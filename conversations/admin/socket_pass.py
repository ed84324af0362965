"""Carries a conversation's tenant from its page to its WebSocket, for which no middleware runs."""

from django.core import signing
from django.http import HttpRequest

from conversations.models import Conversation


def issue(request: HttpRequest, conversation: Conversation) -> str:
    """Proof that this session was shown the conversation. One without a tenant needs none."""
    if not conversation.tenant:
        return ""
    return _signer(request, str(conversation.pk)).sign_object(conversation.tenant)


def tenant_on(request: HttpRequest, object_id: str) -> str:
    """The tenant on the request's `?pass=`, or "" unless it is for this session and page."""
    try:
        return str(_signer(request, object_id).unsign_object(request.GET.get("pass", "")))
    except signing.BadSignature:
        return ""


def _signer(request: HttpRequest, object_id: str) -> signing.Signer:
    return signing.Signer(salt=f"{__name__} {object_id} {request.session.session_key}")
