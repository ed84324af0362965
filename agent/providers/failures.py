"""Finds the real cause of a provider's error: what the user is told, and what mends it."""

import re
from dataclasses import dataclass

from django.utils.translation import gettext, gettext_noop
from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from agent import errors


class NotAStream(Exception):
    """The address answered with success, but not as a model's API does."""


@dataclass(frozen=True)
class Cause:
    """`message` is for the user, and `advice` for the log. One that `passes` is worth a retry."""

    message: str
    advice: str = ""
    passes: bool = False
    raises: type[errors.TurnFailed] = errors.TurnFailed

    def error(self, detail: str = "") -> errors.TurnFailed:
        """The exception that ends the request for this cause."""
        failure = errors.provider_failed(gettext(self.message), retryable=self.passes)
        return self.raises(failure, f"{self.advice} {detail}".strip())


WRONG_KEY = Cause(
    gettext_noop("The model provider refused this site's key. Please tell the administrator."),
    "Check the API key, and that it may use this model at this address.",
)
NO_CREDIT = Cause(
    gettext_noop(
        "This site's credit or quota at the model provider is used up. "
        "Please tell the administrator."
    ),
    "Top up the account, or raise its quota.",
)
UNKNOWN_MODEL = Cause(
    gettext_noop("The model provider does not know this model. Please tell the administrator."),
    "Check the model's name in CHAT_MODEL.",
)
WRONG_ADDRESS = Cause(
    gettext_noop("The address of the model provider is wrong. Please tell the administrator."),
    "No streaming model API answers there. Check CHAT_BASE_URL, which mostly ends in /v1.",
)
UNREACHABLE = Cause(
    gettext_noop("The model provider cannot be reached. Please try again shortly."),
    "Check that the server is running, and check CHAT_BASE_URL and the proxy variables.",
    passes=True,
)
BUSY = Cause(gettext_noop("The model provider is busy. Please try again shortly."), passes=True)
BROKE_OFF = Cause(
    gettext_noop("The model provider did not finish the answer. Please try again."), passes=True
)
_TOOL_SET_UP = (
    "Choose a model that can call tools, and start vLLM with --enable-auto-tool-choice and "
    "--tool-call-parser, or llama-server with --jinja."
)
NO_TOOLS = Cause(
    gettext_noop("The model server is not set up to call tools. Please tell the administrator."),
    _TOOL_SET_UP,
)
CALL_AS_TEXT = Cause(NO_TOOLS.message, f"A tool call arrived as text. {_TOOL_SET_UP}")
TOO_LONG = Cause(
    gettext_noop("This is more than the model can read at once. Please send or ask for less."),
    "The request does not fit the model's context window. On your own server, widen it: Ollama has "
    "OLLAMA_CONTEXT_LENGTH, llama-server -c, and vLLM --max-model-len.",
    raises=errors.RequestTooLong,
)
MODERATED = Cause(
    gettext_noop("The model provider's content filter refused this message. Please reword it."),
    raises=errors.RequestRefused,
)
REFUSED = Cause(
    gettext_noop(
        "The model provider refused this message. Please reword it, or start a new conversation."
    ),
    raises=errors.RequestRefused,
)

# Where the status misleads: most of these come as a plain 400, and some as a 429 or a 500.
_WORDINGS = {
    MODERATED: (
        r"data_?inspection_?failed|inappropriate content|content exists risk|content_filter"
        r"|content.(management.)?policy|considered high risk|flagged|sensitive.?content|敏感内容"
    ),
    TOO_LONG: (
        r"exceed_context_size|context (size|length|window) (has been |is )?exceeded"
        r"|exceeds? (the )?(available |model's )?(maximum )?context|maximum (context|model) length"
        r"|range of input length|exceeded model token limit|(prompt|input) is too long"
        r"|prompt exceeds max length|input token count|longer than the context length"
    ),
    NO_CREDIT: r"arrearage|insufficient.(account.)?balance|FreeTierOnly|credit balance|余额不足",
    WRONG_KEY: r"api.key.(is.)?(not.valid|invalid)|(invalid|incorrect).api.key",
    NO_TOOLS: r"does not support tools|enable-auto-tool-choice|requires --jinja|support tool use",
    UNKNOWN_MODEL: (
        r"model.not.(found|exist)|model\b.{0,100}(not found|does not exist)|DeploymentNotFound"
        r"|(invalid|unknown) model|not a valid model|supported api model names|模型不存在"
    ),
}
# The library's own categories, narrowest first.
_CERTAIN = {
    exceptions.ModelContextWindowExceededError: TOO_LONG,
    exceptions.ModelQuotaExceededError: NO_CREDIT,
}
_LIKELY = {
    exceptions.ModelAuthenticationError: WRONG_KEY,
    exceptions.ModelRequestRejectedError: REFUSED,
    exceptions.ModelRateLimitError: BUSY,
    exceptions.ModelUnavailableError: BUSY,
}
_STATUSES = {401: WRONG_KEY, 402: NO_CREDIT, 405: WRONG_ADDRESS, 413: TOO_LONG, 429: BUSY}
_THINKING_SWITCH = re.compile(
    r"enable_thinking|does not support thinking|reasoning is mandatory|reasoning summaries", re.I
)
# Finish reasons that the library does not know, and that do not mean a whole answer.
_FINISH_REASONS = {
    "max_tokens": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "sensitive": "content_filter",
    "abort": "error",
    "aborted": "error",
    "error": "error",
    "insufficient_system_resource": "error",
    "network_error": "error",
}


def cause_of(error: Exception) -> Cause:
    """Why a request raised `error`."""
    if any(isinstance(link, NotAStream) for link in _chain(error)):
        return WRONG_ADDRESS
    if isinstance(error, exceptions.ModelConnectionError):
        return UNREACHABLE if error.phase == "connect" else BROKE_OFF
    if isinstance(error, exceptions.ContentFilterError):
        return MODERATED
    if not isinstance(error, exceptions.ModelAPIError):
        return BROKE_OFF
    status, said = getattr(error, "status_code", 0), str(error.body or error.message)
    if status == 404:
        is_page = "<html" in said.lower()
        if re.search(_WORDINGS[NO_TOOLS], said, re.I):
            return NO_TOOLS
        return (
            UNKNOWN_MODEL
            if re.search("model|deploy", said, re.I) and not is_page
            else WRONG_ADDRESS
        )
    causes = (
        *(cause for kind, cause in _CERTAIN.items() if isinstance(error, kind)),
        *(cause for cause, wording in _WORDINGS.items() if re.search(wording, said, re.I)),
        *([_STATUSES[status]] if status in _STATUSES else []),
        *(cause for kind, cause in _LIKELY.items() if isinstance(error, kind)),
    )
    return causes[0] if causes else REFUSED if status == 400 else BROKE_OFF


def refuses_thinking_switch(error: Exception) -> bool:
    """Whether the model always thinks, or never does, and will not be told otherwise."""
    rejected = isinstance(error, exceptions.ModelRequestRejectedError)
    return rejected and bool(_THINKING_SWITCH.search(str(error)))


def check_finish_reason(response: ModelResponse, *, required: bool) -> None:
    """Raise unless the response is whole. A reason that we do not know, such as `eos`, is fine."""
    stated = (response.provider_details or {}).get("finish_reason")
    reason = _FINISH_REASONS.get(str(stated), response.finish_reason or stated)
    detail = f"The stream ended with finish reason {stated or reason}."
    if reason == "length":
        raise errors.TurnFailed(errors.too_long(), detail)
    if reason == "content_filter":
        raise errors.RequestRefused(errors.filtered(), detail)
    if reason == "error" or (required and not reason):
        raise exceptions.ModelAPIError(response.model_name or "", detail)


def describe(error: Exception) -> str:
    """The error for the log, with the one beneath it, which often says more."""
    *_, root = _chain(error)
    text = f"{type(error).__name__}: {error}"
    if root is not error and not getattr(error, "body", None):
        text += f" ({type(root).__name__}: {root})"
    return " ".join(text.split())


def _chain(error: BaseException) -> list[BaseException]:
    return [error, *(_chain(error.__cause__) if error.__cause__ else [])]
