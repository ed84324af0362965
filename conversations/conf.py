"""The XIUXIAN_CHAT setting, over environment variables, over defaults. Read on first use."""

import os
import re
from functools import cache
from typing import Annotated, Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils.module_loading import import_string
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    ValidationError,
)

from agent import Assistant
from agent.bounds.connection_limit import DEFAULT_LIMIT, connection_limit
from agent.errors import ModelNotConfigured
from agent.limits import Limits
from agent.providers import Provider, RemoteProvider

DEFAULT_TIMEOUT = 300
PERIODS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
# These name code or add routes, so they belong in the settings file.
NOT_FROM_ENVIRONMENT = ("ASSISTANT", "AUTHENTICATION_CLASSES", "MCP", "MOCK_USERS")


def _rate(text: str) -> tuple[int, int]:
    periods = "s|sec|second|m|min|minute|h|hour|d|day"
    if not (match := re.fullmatch(rf"\s*(\d+)\s*/\s*({periods})\s*", str(text).lower())):
        raise ValueError("expected a count and a period, such as 60/min")
    return int(match[1]), PERIODS[match[2][0]]


class Config(BaseModel):
    """Every setting. docs/settings.md says what each means."""

    model_config = ConfigDict(alias_generator=str.upper, extra="forbid", frozen=True)

    assistant: str = ""
    authentication_classes: list[str] = []
    mcp: StrictBool = False
    mock_users: str = ""
    model: str = ""
    base_url: str = ""
    api_key: str = ""
    redis_url: str = ""
    timeout_seconds: PositiveFloat | None = None
    resume_grace_seconds: NonNegativeFloat = 60
    heartbeat_seconds: PositiveFloat = 15
    lease_seconds: PositiveFloat = 20
    event_log_seconds: PositiveFloat = 120
    max_turns: PositiveInt = 1000
    max_connections: PositiveInt = DEFAULT_LIMIT
    max_user_turns: PositiveInt = 10
    user_rate: Annotated[tuple[PositiveInt, int], BeforeValidator(_rate)] = (60, 60)
    user_tokens_per_day: PositiveInt | None = None
    tokens_per_day: PositiveInt | None = None
    max_steps: PositiveInt = Limits.steps
    max_answer_length: PositiveInt = Limits.answer_length
    max_tool_output_length: PositiveInt = Limits.tool_output_length
    max_history_length: PositiveInt = Limits.history_length

    @property
    def limits(self) -> Limits:
        """The limits of one turn."""
        return Limits(
            self.max_steps,
            self.max_answer_length,
            self.max_tool_output_length,
            self.max_history_length,
        )


@cache
def config() -> Config:
    """The settings in force. Raises ImproperlyConfigured, naming each mistake."""
    names = [name.upper() for name in Config.model_fields]
    environment = {
        name: value
        for name in names
        if name not in NOT_FROM_ENVIRONMENT
        and (value := os.environ.get(f"CHAT_{name}", "").strip())
    }
    try:
        return Config.model_validate(environment | getattr(settings, "XIUXIAN_CHAT", {}))
    except ValidationError as error:
        problems = (
            f"XIUXIAN_CHAT['{e['loc'][0]}'] or CHAT_{e['loc'][0]}: {e['msg']}."
            for e in error.errors()
        )
        raise ImproperlyConfigured(" ".join(problems)) from None


@cache
def assistant() -> Assistant:
    """The project's assistant. Raises ImproperlyConfigured."""
    if not (path := config().assistant):
        raise ImproperlyConfigured("XIUXIAN_CHAT['ASSISTANT'] is not set.")
    try:
        found = import_string(path)
    except ImportError as error:
        raise ImproperlyConfigured(f"The assistant {path} cannot be imported: {error}") from error
    if not isinstance(found, Assistant):
        raise ImproperlyConfigured(f"{path} is not an agent.Assistant.")
    connection_limit.limit = config().max_connections
    return found


@cache
def provider() -> Provider:
    """The configured model, or else the assistant's own. Raises ModelNotConfigured."""
    if spec := config().model:
        return RemoteProvider(spec, config().base_url, config().api_key)
    if model := assistant().model:
        return Provider(model)
    raise ModelNotConfigured("No model is set.")


def mock_users() -> dict[str, Any] | None:
    """The accounts that `mockUserId` can pick, the default one first. None outside the demo."""
    return import_string(config().mock_users)() if config().mock_users else None


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting == "XIUXIAN_CHAT":
        for cached in (config, assistant, provider):
            cached.cache_clear()
