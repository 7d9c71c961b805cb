"""The WSGI application, loaded whole before its first request."""

import gc
from importlib import import_module

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application


def load_application() -> WSGIHandler:
    application = get_wsgi_application()
    import_module(settings.ROOT_URLCONF)
    # Each full collection would otherwise stop every thread for 200 ms, to walk the libraries.
    gc.freeze()
    return application
