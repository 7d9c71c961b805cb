"""All of a site's processes need its secret key and its storage. The database knows which they are.

With another key a worker would listen to other queues, and wait for ever. With another storage it
would save images where nobody finds them.
"""

from django.conf import settings
from django.core.files.storage import default_storage
from django.utils.crypto import salted_hmac

from readerstudy.errors import RefusedError
from readerstudy.home import KEY_SETTING
from readerstudy.jobs.models import Agreement

ON_DISK = "the data folder"


def _own() -> dict[str, str]:
    key = salted_hmac("agreement", "", algorithm="sha256").hexdigest()
    return {"key": key, "storage": str(settings.S3 or ON_DISK)}


def _agreed(fact: str) -> str:
    return Agreement.objects.values_list(fact, flat=True).first() or _own()[fact]


def require_site_key() -> None:
    if _agreed("key") != _own()["key"]:
        raise RefusedError(
            f"The secret key here is not the site's. Set {KEY_SETTING} to the site's own, which "
            "is in the file secret-key of the web server's data folder unless it was set there "
            "too. Only if that is lost, run `readerstudy setup --adopt`."
        )


def require_site_storage() -> None:
    if (agreed := _agreed("storage")) != (own := _own()["storage"]):
        raise RefusedError(
            f"The site keeps its files in {agreed}, but this process would use {own}. Give it the "
            "site's READERSTUDY_S3_URL. If the files were moved, run `readerstudy setup --adopt`."
        )


def require_usable_storage() -> None:
    if settings.S3:
        default_storage.try_out()  # type: ignore[attr-defined]
    elif Agreement.objects.exists() and not (settings.HOME / "files").is_dir():
        raise RefusedError(
            f"The site keeps its files in its data folder, and {settings.HOME} has none. A worker "
            "shares that folder with the web server, or both use READERSTUDY_S3_URL."
        )


def adopt() -> None:
    """Make this process's key and storage the site's."""
    if not settings.S3:
        (settings.HOME / "files").mkdir(exist_ok=True)
    Agreement.objects.update_or_create(_own(), pk=1)


def settle(*, anew: bool) -> None:
    """As the site starts: what it was first started with holds, unless it is settled `anew`."""
    if not anew:
        require_site_key()
        require_site_storage()
    if settings.S3:
        require_usable_storage()
    adopt()
