"""Who does something: a person's account, the server's console, or the system itself."""

import getpass
from dataclasses import dataclass
from typing import ClassVar

from readerstudy.accounts.models import User


@dataclass(frozen=True)
class Console:
    """Whoever has the server's shell. They are trusted with all but reading and signing."""

    username: str
    role: str = "console"
    token: ClassVar[None] = None

    @classmethod
    def current(cls) -> "Console":
        # The colon keeps it apart from every account's name.
        return cls(f"console:{getpass.getuser()}")


SYSTEM = Console("system:readerstudy", role="system")

Actor = User | Console
