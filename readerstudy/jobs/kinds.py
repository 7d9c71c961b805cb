"""The kinds of job. An app declares its own in a `tasks` module."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module

from django.apps import apps
from django.utils.module_loading import module_has_submodule

from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission
from readerstudy.jobs.claim import Claim

Work = Callable[[Claim], None]
# One permission, or one for each kind of scope.
Needed = Permission | Mapping[str, Permission]


@dataclass(frozen=True)
class Kind:
    work: Work
    # Needed to start, cancel or resume it.
    permission: Needed
    queue: str
    shared: bool
    lengthy: bool

    def permission_in(self, scope: Scope) -> Permission:
        needed = self.permission
        return needed if isinstance(needed, Permission) else needed[scope.kind]


_kinds: dict[str, Kind] = {}


def job_kind(
    name: str,
    permission: Needed,
    queue: str = "default",
    *,
    shared: bool = False,
    lengthy: bool = False,
) -> Callable[[Work], Work]:
    """Declare a job. `name` is a noun that people see, such as "import".

    The work must be safe to run again from any point, and write only inside `claim.batch()`.
    It raises RefusedError to fail with a message that a person can act on.

    Every worker of its queue runs a `shared` job at once, so the work must divide itself, and
    return only when all of it is done. It raises UnfitError to leave the job to other workers.

    A `lengthy` job takes hours, and all of a machine. A worker runs one at a time.
    """

    def register(work: Work) -> Work:
        _kinds[name] = Kind(work, permission, queue, shared, lengthy)
        return work

    return register


def kind_named(name: str) -> Kind:
    # From the lowest app up, and no further than needed: an import must not wait for SciPy.
    for app in reversed(list(apps.get_app_configs())):
        if name not in _kinds and module_has_submodule(app.module, "tasks"):
            import_module(f"{app.name}.tasks")
    return _kinds[name]
