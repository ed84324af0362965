"""The shop's admin, and the same tables as ModelTools."""

from django.contrib import admin

from agent import ModelTool
from benchmarks.questions.models import Customer, Line, Order, Product

# For each model: its columns, and those that name a row.
TABLES = {
    Product: (["name"], ["name"]),
    Customer: (["name", "email", "city"], ["name", "email"]),
    Order: (["code", "customer", "status", "total", "placed"], ["code"]),
    Line: (["order", "product", "quantity"], []),
}
LISTS = {Order: {"list_filter": ["status", "placed"], "date_hierarchy": "placed"}}

model_tools = []
for model, (fields, search) in TABLES.items():
    admin.site.register(model, list_display=fields, search_fields=search, **LISTS.get(model, {}))
    model_tools.append(ModelTool(model, fields=fields, search=search))
