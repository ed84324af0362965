"""The sample site's settings, without the middleware that makes it faster than another project."""

from chatproject import settings
from chatproject.settings import *  # noqa: F403

MIDDLEWARE = [name for name in settings.MIDDLEWARE if not name.startswith("chatproject.")]
