"""Codes that a person writes down or reads out. Only their hashes are stored."""

from django.db import transaction
from django.utils.crypto import get_random_string

from readerstudy.accounts import seals
from readerstudy.accounts.identity import Confirmation, hold_own_account
from readerstudy.accounts.models import RecoveryCode, User
from readerstudy.accounts.notices import confirm_by_mail

# Crockford's base 32, which has no two characters that look alike.
ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
MISREAD = str.maketrans("OIL", "011")
IN_A_SET = 8


def new_code() -> str:
    """Of 120 bits."""
    return "-".join(get_random_string(4, ALPHABET) for _ in range(6))


def hash_of(code: str) -> str:
    plain = "".join(filter(str.isalnum, code)).upper().translate(MISREAD)
    return seals.hash_secret(plain)


@transaction.atomic
def renew_recovery_codes(*, confirmation: Confirmation, by: User) -> list[str]:
    """Return a new set, to be shown once. The earlier ones stop working."""
    hold_own_account(confirmation, by)
    is_first = by.last_login is None
    by.recovery_codes.all().delete()
    codes = [new_code() for _ in range(IN_A_SET)]
    RecoveryCode.objects.bulk_create(RecoveryCode(user=by, code_hash=hash_of(c)) for c in codes)
    seals.record_change(by, "recovery codes made", seals.CODES, by=by)
    if not is_first:
        confirm_by_mail(by, "New recovery codes were made for your account.")
    return codes
