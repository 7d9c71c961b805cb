"""The two ways back into an account: a recovery code, or a half from each of two people."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from axes.utils import reset
from django.db import transaction
from django.utils import timezone

from readerstudy.accounts import seals, vouching
from readerstudy.accounts.actors import SYSTEM
from readerstudy.accounts.codes import hash_of
from readerstudy.accounts.models import Scope, User
from readerstudy.accounts.notices import alert_administrators, tell
from readerstudy.accounts.passwords import store_password
from readerstudy.accounts.tokens import end_tokens
from readerstudy.errors import RefusedError

# Apart from the lockout, which whoever forgot their password has often just caused.
TRIES, MINUTES = 5, 30
REFUSED = "recovery refused"
# One answer for every cause, so that it tells a stranger nothing.
WRONG = (
    "The user name or a code is wrong, used or expired. "
    f"After {TRIES} wrong tries, wait {MINUTES} minutes."
)


@dataclass(frozen=True)
class Loss:
    """What is to be replaced. An empty `new_password` keeps the password."""

    new_password: str = ""
    authenticator: bool = False


def recover_by_code(*, username: str, code: str, loss: Loss) -> User:
    """Call it outside a transaction: a wrong code must be counted."""

    def spend(owner: User) -> str | None:
        spent, _ = owner.recovery_codes.filter(code_hash=hash_of(code)).delete()
        return "a recovery code" if spent else None

    return _recover(username, spend, loss)


def recover_by_two_people(*, username: str, halves: tuple[str, str], loss: Loss) -> User:
    """Call it outside a transaction: a wrong half must be counted."""

    def spend(owner: User) -> str | None:
        given = vouching.live_vouchers(owner).filter(code_hash__in=[hash_of(h) for h in halves])
        people = [voucher.given_by for voucher in given.order_by("pk")]
        # Asked now, since one of them may have left or been struck off after vouching.
        if len(people) != 2 or people[1] not in vouching.partners(owner).get(people[0], []):
            return None
        # The owner would have used one, so they are lost, and may be found.
        owner.recovery_codes.all().delete()
        return f"the help of {people[0]} and {people[1]}"

    return _recover(username, spend, loss)


def _recover(username: str, spend: Callable[[User], str | None], loss: Loss) -> User:
    if not loss.new_password and not loss.authenticator:
        raise RefusedError("Choose a new password, or tick that your authenticator is lost.")
    with transaction.atomic():
        site = Scope.site()
        site.hold()
        owner = User.objects.in_use().filter(username=User.normalize_username(username)).first()
        if owner and (failures := _recent_failures(owner)) < TRIES:
            if means := spend(owner):
                # A refused password undoes the transaction, so that the code is not spent.
                _restore(owner, means, loss)
                return owner
            seals.record_change(owner, REFUSED, by=SYSTEM)
            if failures + 1 == TRIES:
                tell(owner, f"{TRIES} wrong recovery codes were tried on your account.")
                alert_administrators(
                    f"{TRIES} wrong recovery codes were tried on the account of {owner}.",
                    about=owner,
                )
    raise RefusedError(WRONG)


def _recent_failures(owner: User) -> int:
    since = timezone.now() - timedelta(minutes=MINUTES)
    events = Scope.site().events
    return events.filter(subject=owner.username, action=REFUSED, time__gt=since).count()


def _restore(owner: User, means: str, loss: Loss) -> None:
    changed, told = [seals.CODES], [f"Your account was recovered with {means}."]
    if loss.new_password:
        store_password(owner, loss.new_password)
        changed.append(seals.PASSWORD)
        told.append("Its password was replaced.")
    if loss.authenticator and owner.totp_secret:
        owner.totp_secret = ""
        owner.save(update_fields=["totp_secret"])
        changed.append(seals.AUTHENTICATOR)
        told.append("Its authenticator was removed.")
    owner.vouchers.all().delete()
    owner.end_sessions()
    end_tokens(owner, "The account was recovered.", owner)
    reset(username=owner.username)
    seals.record_change(owner, "account recovered", *changed, by=owner, details={"with": means})
    left = owner.recovery_codes.count()
    told.append(f"Recovery codes left: {left}." if left else "Make new recovery codes now.")
    tell(owner, " ".join([*told, "If that was not you, tell an administrator at once."]))
    alert_administrators(f"The account of {owner} was recovered with {means}.", about=owner)
