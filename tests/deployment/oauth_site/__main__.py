"""Makes the tables, a user, and tokens that are named for what they are. Takes the site's URL."""

import sys
from datetime import timedelta

import django
from django.apps import apps
from django.core.management import call_command
from django.utils import timezone

django.setup()
from chatproject.sect.sample import load_sample  # noqa: E402

call_command("migrate", verbosity=0)
load_sample()
users = apps.get_model("auth.User").objects
good = {
    "user": users.create_superuser("ann", password="password"),
    "scope": "mcp",
    "resource": [f"{sys.argv[1]}/mcp"],
    "expires": timezone.now() + timedelta(hours=1),
}
for name, fields in {
    "good": {},
    "for-the-whole-site": {"resource": [sys.argv[1]]},
    "for-another-resource": {"resource": [f"{sys.argv[1]}/api"]},
    "for-no-resource": {"resource": []},
    "expired": {"expires": timezone.now()},
    "of-no-user": {"user": None},
    "of-a-disabled-user": {"user": users.create_user("bob", is_active=False)},
    "of-another-scope": {"scope": "profile"},
}.items():
    apps.get_model("oauth2_provider.AccessToken").objects.create(token=name, **good | fields)
