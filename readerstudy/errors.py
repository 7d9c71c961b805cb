"""The two ways in which an action says no, and how damaged data fails."""

from django.core.exceptions import ValidationError
from django.http import Http404


class RefusedError(Exception):
    """The request breaks a rule. The message gives a person the cause and the way out."""

    # Lets a program tell one refusal from another.
    code = "refused"


class NotAllowedError(Http404):
    """The actor has no right to this. It is a 404, so a stranger learns nothing of what exists."""


#: What reading a stored value of the wrong shape raises.
MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError),
    *(RuntimeError, ValidationError),
)


def require_reason(reason: str) -> str:
    if not reason.strip():
        raise RefusedError("Give a reason: it goes into the audit trail.")
    return reason.strip()
