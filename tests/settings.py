"""The product's own settings, in a scratch data folder and with a quick password hash."""

import atexit
import os
import shutil
import tempfile

os.environ["READERSTUDY_HOME"] = tempfile.mkdtemp(prefix="readerstudy-")
atexit.register(shutil.rmtree, os.environ["READERSTUDY_HOME"], ignore_errors=True)
# A real site's bucket and key must never reach the tests.
for _name in list(os.environ):
    if _name.startswith(("READERSTUDY_S3_", "READERSTUDY_SECRET_KEY")):
        del os.environ[_name]

from readerstudy.settings import *  # noqa: E402, F403
from readerstudy.settings import DATABASES, HOME  # noqa: E402

# Whatever the environment says, mail goes only to the `smtp` fixture.
SMTP = {}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Workers are tested through real server processes; here a test runs its job itself.
CELERY_BROKER_URL = "memory://localhost"

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that locks and the write-ahead log are real.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
else:
    DATABASES["default"]["TEST"] = {"NAME": f"test_readerstudy_{os.getpid()}"}
