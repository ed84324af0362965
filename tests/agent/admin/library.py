"""Ways to talk to an assistant of the library."""

import json
from types import ModuleType

from django.contrib.auth.models import Permission, User
from django.test import RequestFactory
from django.urls import path

from agent import Assistant
from agent.testing import Chat, ScriptedModel, call
from tests.testapp.admin_models import Book


def staff(*codenames, name="clerk", is_staff=True):
    """A user with these permissions, who keeps every book."""
    user = User.objects.create_user(name, is_staff=is_staff)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    Book.objects.update(keeper=user)
    return user


def mount(settings, site, prefix="library/"):
    """Give a site new addresses. Those that it had are bound to the views that it had then."""
    from chatproject.urls import urlpatterns

    urls = ModuleType("mounted_urls")
    urls.urlpatterns = [path(prefix, site.urls), *urlpatterns]
    settings.ROOT_URLCONF = urls


def book(title="Tides"):
    return Book.objects.get(title=title)


class Desk:
    """Makes one tool call at a time, as a model would, and clicks on the cards."""

    def __init__(self, user, *tools, **options):
        self.user, self.assistant = user, Assistant(tools=tools, **options)

    def call(self, tool, /, **arguments):
        self.chat = Chat(self.assistant, self.user, ScriptedModel(call(tool, **arguments), "Done."))
        self.reply = self.chat.send("Please.")
        return self.reply

    def card(self, sql):
        reply = self.call("change", sql=sql)
        assert reply.question, reply.steps[0].tool_output
        return reply.question

    def refusal(self, sql):
        reply = self.call("change", sql=sql)
        assert not reply.question
        return reply.steps[0].tool_output

    def approve(self):
        return self.chat.approve().steps[0]

    def change(self, sql):
        self.card(sql)
        step = self.approve()
        assert step.status == "done", step.tool_output
        return json.loads(step.tool_output)

    def answer(self, sql):
        return self.call("query", sql=sql).steps[0].tool_output

    def rows(self, sql):
        reply = self.call("query", sql=sql)
        assert reply.tables, reply.steps[0].tool_output
        return reply.tables[0].rows

    def access(self):
        request = RequestFactory().post("/")
        request.user = User.objects.get(pk=self.user.pk)
        return self.assistant.get_access(request)

    def tools(self):
        return {tool.name: tool.definition.description for tool in self.access().toolkit.tools}

    def tables(self):
        return {table.name: table for table in self.access().catalog.tables.values()}


def fields(card):
    """The first row's changes, as text."""
    return list(map(str, card.effect.rows[0].fields))
