"""The sample site, with the shop of this benchmark."""

from chatproject import settings
from chatproject.settings import *  # noqa: F403

INSTALLED_APPS = [*settings.INSTALLED_APPS, "benchmarks.questions"]
ALLOWED_HOSTS = ["testserver"]
DEBUG = False
TIME_ZONE = "UTC"
