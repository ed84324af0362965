from chatproject import settings
from chatproject.settings import *  # noqa: F403

INSTALLED_APPS = [*settings.INSTALLED_APPS, "oauth2_provider"]
ROOT_URLCONF = "tests.deployment.oauth_site.urls"
XIUXIAN_CHAT = {"ASSISTANT": "tests.deployment.oauth_site.assistant.assistant", "MCP": True}
LOGIN_URL = "conversations:login"
OAUTH2_PROVIDER = {
    "SCOPES": {"mcp": "Read your data, and propose changes"},
    "DCR_ENABLED": True,
    "DCR_REGISTRATION_PERMISSION_CLASSES": ["oauth2_provider.dcr.AllowAllDCRPermission"],
    "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": ["none", "client_secret_post"],
}

# What a site may also have. The first two make a token's holder `request.user` on every page.
AUTHENTICATION_BACKENDS = [
    "oauth2_provider.backends.OAuth2Backend",
    "django.contrib.auth.backends.ModelBackend",
]
MIDDLEWARE = [
    *settings.MIDDLEWARE,
    "oauth2_provider.middleware.OAuth2TokenMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
]
settings.DATABASES["default"]["ATOMIC_REQUESTS"] = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
