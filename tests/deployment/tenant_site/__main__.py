"""Makes the tables, two shops, and one user who works in both. Prints that user's token."""

from contextlib import nullcontext

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection

django.setup()


def shop_with_schema(name):
    from django_tenants.utils import tenant_context

    shop = apps.get_model("shops.Shop").objects.create(name=name, schema_name=name)
    shop.domains.create(domain=f"{name}.example")
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE SCHEMA {name}")
    call_command("migrate_schemas", schema_name=name, run_syncdb=True, verbosity=0)
    return shop, tenant_context(shop)


def shop_with_rows(name):
    return apps.get_model("shops.Shop").objects.create(name=name), nullcontext()


has_schemas = settings.TENANCY == "tenants"
call_command("migrate", run_syncdb=True, verbosity=0, **({"shared": True} if has_schemas else {}))
Product = apps.get_model("products.Product")
for name in ("red", "blue"):
    shop, inside = (shop_with_schema if has_schemas else shop_with_rows)(name)
    with inside:
        kinds = ("apple", "apple pie", "rose")
        Product.objects.bulk_create(
            Product(shop=shop, kind=kind, name=f"{name} {kind}") for kind in kinds
        )
user = apps.get_model("auth.User").objects.create_superuser("ann", password="password")
print(apps.get_model("authtoken.Token").objects.create(user=user).key)
