"""The sample site for an ASGI server."""

import os

from django.core.asgi import get_asgi_application

from conversations.asgi import with_chat

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatproject.settings")
application = with_chat(get_asgi_application())
