from django.db import transaction

from readerstudy.accounts.actors import SYSTEM
from readerstudy.accounts.models import Scope
from readerstudy.audit import trail, triggers
from readerstudy.audit.roles import require_owner


@transaction.atomic
def restore_protection() -> None:
    """At start, put back any append-only trigger that was removed, and record that it was."""
    if triggers.missing():
        require_owner("put back the missing triggers. Run `readerstudy setup` as the owner")
    if restored := triggers.install():
        trail.record(Scope.site(), "protection restored", by=SYSTEM, new={"triggers": restored})
