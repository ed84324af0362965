import pytest
from django.contrib.auth.models import User

from agent import Assistant
from agent.testing import Chat, ScriptedModel


@pytest.fixture
def user(committed):
    return User.objects.create_user("reader")


@pytest.fixture
def chat(user):
    def start(tools, *script, **options):
        return Chat(Assistant(tools=tools, **options), user, ScriptedModel(*script))

    return start
