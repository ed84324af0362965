"""The test site plus a store whose models use other packages' fields.

Those packages patch Django as they load, so the other tests run without them.
"""

from tests import settings as usual
from tests.settings import *  # noqa: F403

INSTALLED_APPS = [
    "modeltranslation",
    *usual.INSTALLED_APPS,
    *("djmoney", "safedelete", "taggit", "polymorphic", "tests.packages.store"),
]
if "postgresql" in usual.DATABASES["default"]["ENGINE"]:
    INSTALLED_APPS.append("django.contrib.postgres")
usual.DATABASES["default"].setdefault("TEST", {})["MIGRATE"] = False
del usual.DATABASES["other"]
ROOT_URLCONF = "tests.packages.urls"
LANGUAGES = [*usual.LANGUAGES, ("de", "Deutsch")]
MODELTRANSLATION_LANGUAGES = ("en", "de")
MODELTRANSLATION_DEFAULT_LANGUAGE = "en"
PARLER_LANGUAGES = {None: ({"code": "en"}, {"code": "de"})}
PARLER_DEFAULT_LANGUAGE_CODE = "en"
PARLER_ENABLE_CACHING = False
CURRENCIES = ("EUR", "JPY", "USD")
SALT_KEY = "only for tests"
