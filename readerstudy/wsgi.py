"""The entry point for gunicorn."""

import os

from readerstudy.application import load_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "readerstudy.settings")
application = load_application()
