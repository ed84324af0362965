"""TENANCY is "scopes", "multitenant" or "tenants". FEATURES lists variations, with spaces."""

import os
from pathlib import Path

import environ

TENANCY, FEATURES = os.environ["TENANCY"], os.environ["FEATURES"].split()
SITE = "tests.deployment.tenant_site"

SECRET_KEY = "only for tests"
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = f"{SITE}.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": environ.Env.db_url_config(os.environ["DATABASE_URL"])}
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [Path(__file__).parents[3] / "templates"],
    }
]
XIUXIAN_CHAT = {"ASSISTANT": f"{SITE}.assistant.assistant", "USER_RATE": "1000/min", "MCP": True}

COMMON = [
    "conversations.apps.DaphneConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework.authtoken",
    "agent",
    f"{SITE}.shops",
]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
STATIC_URL = "/static/"
INSTALLED_APPS = [*COMMON, "conversations", f"{SITE}.products"]
MIDDLEWARE = [f"{SITE}.middleware.{TENANCY}"]

if TENANCY == "multitenant":
    TENANT_USE_ASGIREF = "asgiref" in FEATURES
elif TENANCY == "tenants":
    INSTALLED_APPS = ["django_tenants", *INSTALLED_APPS]
    SHARED_APPS, TENANT_APPS = ["django_tenants", *COMMON], [f"{SITE}.products"]
    (SHARED_APPS if "shared-chat" in FEATURES else TENANT_APPS).append("conversations")
    TENANT_MODEL, TENANT_DOMAIN_MODEL = "shops.Shop", "shops.Domain"
    DATABASES["default"]["ENGINE"] = "django_tenants.postgresql_backend"
    DATABASE_ROUTERS = ["django_tenants.routers.TenantSyncRouter"]
    MIDDLEWARE = ["django_tenants.middleware.main.TenantMainMiddleware"]
MIDDLEWARE += [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
