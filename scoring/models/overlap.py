"""Leave to score a collection that the scorer may have learned from."""

from django.db import models
from django.utils import timezone

from readerstudy.accounts.models import Scope, User
from readerstudy.audit.models import Record


class Override(Record):
    """A signature. It holds for one model in one study or collection."""

    FORMATS = {
        1: (
            *("scope_id", "scorer", "model", "sets", "reason"),
            *("signer_id", "printed_name", "notice", "signed_at"),
        )
    }

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="overrides")
    scorer = models.CharField(max_length=100)
    # `contract.Identity.sha256`.
    model = models.CharField(max_length=64)
    # The public sets that both the scorer and the collection name.
    sets = models.JSONField()
    reason = models.TextField()
    signer = models.ForeignKey(User, models.PROTECT, related_name="+")
    printed_name = models.CharField(max_length=150)
    # All of the above in whole sentences, as every result prints it.
    notice = models.TextField()
    signed_at = models.DateTimeField(default=timezone.now)
