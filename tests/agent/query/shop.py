"""The shop's tables, and a way to call their tools with no model in between."""

from django.contrib.auth.models import AnonymousUser
from django.test import RequestFactory

from agent import Assistant, ModelTool
from agent.questions import CallState
from agent.tools.call_context import CallContext
from tests.testapp.shop_models import Customer, Line, Order, Product, Region, Tag

FIELDS = {
    Region: ["name"],
    Tag: ["name"],
    Customer: ["name", "city", "credit", "vip", "region", "tags"],
    Product: ["name", "price", "weight", "details"],
    Order: ["name", "customer", "status", "total", "placed", "due", "packing"],
    Line: ["order", "product", "quantity", "price"],
}


def table(model, **options):
    usual = {
        "search": ["name"],
        "fields": FIELDS[model],
        "view_permission": False,
        "queryset": lambda user: model.objects.filter(hidden=False),
    }
    return ModelTool(model, **usual | options)


def unscoped(model, **options):
    return table(model, queryset=None, **options)


class Shop:
    def __init__(self, *tables, user=None):
        self.request = RequestFactory().get("/")
        self.request.user = user or AnonymousUser()
        self.access = Assistant(tools=tables or list(map(table, FIELDS))).get_access(self.request)
        self.tools = {tool.name: tool for tool in self.access.toolkit.tools}
        self.answers = {}

    def call(self, name, /, attended=True, **arguments):
        state = CallState(answers=self.answers)
        self.ctx = CallContext(self.request, tool=name, state=state, attended=attended)
        return self.tools[name].invoke(self.ctx, self.tools[name].validate(arguments))

    def query(self, sql, **arguments):
        return self.call("query", sql=sql, **arguments)

    def rows(self, sql):
        return self.query(sql)["rows"]

    def shown(self, sql, **arguments):
        self.query(sql, **arguments)
        return self.ctx.reported[-1]
