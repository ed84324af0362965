"""Has the client put a question to its user itself, with no model in between."""

from django.utils.translation import gettext as _
from mcp_types import (
    ClientCapabilities,
    ElicitRequest,
    ElicitRequestFormParams,
    ElicitRequestURLParams,
    InputRequiredResult,
)

from conversations.mcp.replies import Reply

KEY = "question"
FIELD = "choice"


def elicit(reply: Reply, client: ClientCapabilities | None) -> InputRequiredResult | None:
    """The reply's question, if it has one that this client can ask."""
    modes = client and client.elicitation
    params: ElicitRequestFormParams | ElicitRequestURLParams
    if not (modes and reply.question):
        return None
    if reply.url and modes.url is not None:
        params = ElicitRequestURLParams(message=reply.question, url=reply.url)
    elif reply.candidates and (modes.form is not None or modes.url is None):
        options = [
            {"const": c.id, "title": " · ".join(filter(None, [c.label, c.description]))}
            for c in reply.candidates
        ]
        choice = {"type": "string", "title": _("candidate"), "oneOf": options}
        schema = {"type": "object", "properties": {FIELD: choice}, "required": [FIELD]}
        params = ElicitRequestFormParams(message=reply.question, requested_schema=schema)
    else:
        return None
    # The id needs no seal: it is looked up among the caller's own questions, each answered once.
    return InputRequiredResult(
        input_requests={KEY: ElicitRequest(params=params)}, request_state=reply.question_id
    )
