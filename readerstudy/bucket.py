"""Where the site's files are kept, if not in the data folder. It is read before Django starts."""

import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from environ import Env

_PATH = re.compile(r"/([\w.-]{3,63})((?:/\w[\w.-]*)*)/?", re.ASCII)


@dataclass(frozen=True)
class Bucket:
    endpoint: str
    name: str
    # Empty, or ending in a slash.
    prefix: str
    region: str
    # A file of the certificates to trust, in place of the public authorities.
    authority: str
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)

    def __str__(self) -> str:
        """Without the endpoint, which hosts may know by different names."""
        return f"the bucket {self.name}/{self.prefix}".rstrip("/")


def bucket_from(env: Env) -> Bucket | None:
    def setting(name: str) -> str:
        # Not `env.str`, which takes a key that begins with $ for another variable's name.
        return str(env.ENVIRON.get(f"READERSTUDY_S3_{name}", "")).strip()

    keys = setting("ACCESS_KEY"), setting("SECRET_KEY")
    if not setting("URL"):
        if any(keys):
            raise ValueError("READERSTUDY_S3_URL is not set, though the store's keys are.")
        return None
    url = urlsplit(setting("URL"))
    path = _PATH.fullmatch(url.path)
    is_plain = url.hostname and url.port != 0 and not ("@" in url.netloc or url.query)
    if not (path and is_plain and url.scheme in ("http", "https")):
        raise ValueError(
            "READERSTUDY_S3_URL must be https://HOST/BUCKET or https://HOST/BUCKET/FOLDER, such "
            "as https://s3.eu-west-1.amazonaws.com/readerstudy. The keys are settings of their own."
        )
    # Without them, the client would look for credentials elsewhere, on the network too.
    if not all(keys):
        raise ValueError(
            "READERSTUDY_S3_URL needs READERSTUDY_S3_ACCESS_KEY and READERSTUDY_S3_SECRET_KEY."
        )
    if (authority := setting("CA")) and not Path(authority).is_file():
        raise ValueError(f"READERSTUDY_S3_CA names {authority}, which is not a file.")
    if not (find_spec("storages") and find_spec("boto3")):
        raise ValueError("READERSTUDY_S3_URL needs the s3 extra: pip install '.[s3]'")
    endpoint, prefix = f"{url.scheme}://{url.netloc}", f"{path[2]}/".lstrip("/")
    return Bucket(endpoint, path[1], prefix, setting("REGION") or "us-east-1", authority, *keys)
