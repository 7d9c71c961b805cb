"""The data folder, and the secret key kept in it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

KEY_SETTING = "READERSTUDY_SECRET_KEY"
# What Django's own check asks for.
MIN_KEY_LENGTH = 50

# A command that only looks clears this before the settings load.
may_create = True


def given_key() -> str:
    return os.environ.get(KEY_SETTING, "").strip()


def secret_key(home: Path) -> str:
    """Return the site's key, making it and the folder at first start."""
    path, given = home / "secret-key", given_key()
    if 0 < len(given) < MIN_KEY_LENGTH:
        raise ValueError(
            f"{KEY_SETTING} needs {MIN_KEY_LENGTH} characters or more. "
            "Give it the content of the file secret-key in the site's data folder."
        )
    if may_create:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if given:
        return given
    if not path.exists():
        if not may_create:
            return secrets.token_urlsafe(50)
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            # Linking never replaces, so processes that start together agree on one key.
            with suppress(FileExistsError):
                path.hardlink_to(draft.name)
    return path.read_text()
