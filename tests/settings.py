"""The site's settings plus the test app. The servers that tests start use these too."""

import atexit
import gc
import os
import shutil
import tempfile

if "TEST_SERVER" not in os.environ:
    # The developer's own model, keys and data must play no part.
    for name in list(os.environ):
        if name.startswith(("CHAT_", "ANTHROPIC_", "OPENAI_")) or name.endswith("_API_KEY"):
            del os.environ[name]
    os.environ["CHAT_DATA_DIR"] = tempfile.mkdtemp(prefix="xiuxian-chat-tests-")
    atexit.register(shutil.rmtree, os.environ["CHAT_DATA_DIR"], ignore_errors=True)

from chatproject import demo_settings, settings
from chatproject.settings import *  # noqa: F403

gc.set_threshold(50_000)  # collections take a quarter of the time to start, and free little

INSTALLED_APPS = [*settings.INSTALLED_APPS, "tests.testapp"]
# Below ServeStatic: it would gzip each chunk of a file apart, and browsers read only the first.
MIDDLEWARE = [*settings.MIDDLEWARE]
MIDDLEWARE.insert(2, "django.middleware.gzip.GZipMiddleware")
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
settings.SQLITE_OPTIONS["init_command"] += "; PRAGMA synchronous=OFF"
if settings.DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that the servers can open it.
    settings.DATABASES["default"]["TEST"] = {"NAME": settings.DATA_DIR / "test.sqlite3"}
elif settings.DATABASES["default"]["ENGINE"].endswith("mysql"):
    settings.DATABASES["default"]["TEST"] = {"CHARSET": "utf8mb4"}
# For tests of routers and of `using()`. It has every table, and no router sends anything to it.
settings.DATABASES["other"] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": os.environ.get("TEST_OTHER_DATABASE", settings.DATA_DIR / "other.sqlite3"),
    "OPTIONS": settings.SQLITE_OPTIONS,
    "TEST": {"NAME": settings.DATA_DIR / "test-other.sqlite3", "MIGRATE": False},
}
if os.environ.get("TEST_SERVER") == "demo":
    XIUXIAN_CHAT = demo_settings.XIUXIAN_CHAT
elif os.environ.get("TEST_SERVER") == "production":
    XIUXIAN_CHAT = settings.XIUXIAN_CHAT | {"ASSISTANT": "tests.testapp.assistant.assistant"}
    XIUXIAN_CHAT["MCP"] = True
    MIDDLEWARE.append("tests.testapp.tenants.middleware")
    ROOT_URLCONF = "tests.testapp.urls"
else:
    # Only the servers serve static files. Each test client would index them all first.
    SERVESTATIC_USE_FINDERS = SERVESTATIC_USE_STATIC_ROOT = False
