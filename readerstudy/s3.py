"""File storage in an S3 bucket, which keeps the promises of the storage on disk."""

import errno
import io
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import IO, Any

import boto3
from boto3.s3.transfer import TransferConfig
from botocore import exceptions
from botocore.config import Config
from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from storages.backends.s3 import S3Storage

from readerstudy.bucket import Bucket
from readerstudy.outages import STORAGE_AWAY, OutageError
from readerstudy.storage import AT_ONCE, side_by_side

# A larger file is sent in parts, and is read into a temporary file instead of memory.
LARGE_BYTES = 2**26

_KEYS = "The file storage refuses READERSTUDY_S3_ACCESS_KEY or READERSTUDY_S3_SECRET_KEY."
_REGION = "The file storage is in another region. Check READERSTUDY_S3_URL and its _REGION."
# Readers may be shown these, so none names the endpoint or the bucket.
_CAUSES = {
    "NoSuchBucket": "The file storage has no such bucket as READERSTUDY_S3_URL names. Create it.",
    "InvalidAccessKeyId": _KEYS,
    "SignatureDoesNotMatch": _KEYS,
    "AccessDenied": "The file storage denies access. Check the keys' rights, and any object lock.",
    "RequestTimeTooSkewed": "The file storage's clock and this server's differ. Set them right.",
    "AuthorizationHeaderMalformed": _REGION,
    "PermanentRedirect": _REGION,
}
_connecting = threading.Lock()


def _outage(words: str) -> OutageError:
    return OutageError(replace(STORAGE_AWAY, words=words))


@contextmanager
def _asking() -> Iterator[None]:
    """Only the store's own word that a file is absent counts as that. All else is an outage."""
    try:
        yield
    except exceptions.ClientError as error:
        code = error.response.get("Error", {}).get("Code", "")
        if code in ("NoSuchKey", "NoSuchVersion"):
            raise FileNotFoundError(errno.ENOENT, "No such stored file") from None
        raise _outage(_CAUSES.get(code, f"{STORAGE_AWAY.words} Its error is {code}.")) from error
    except exceptions.SSLError as error:
        cause = "There is no trusted connection to the file storage. See READERSTUDY_S3_CA."
        raise _outage(cause) from error
    except exceptions.BotoCoreError as error:
        raise OutageError(STORAGE_AWAY) from error


@cache
def _resource(bucket: Bucket) -> Any:
    session = boto3.Session(bucket.access_key, bucket.secret_key, region_name=bucket.region)
    config = Config(
        # The mode "auto", which a host's own AWS settings may choose, asks a metadata service.
        defaults_mode="legacy",
        signature_version="s3v4",
        # The store checks each body against its signed SHA-256. Not all know the newer checksums.
        s3={"addressing_style": "path", "payload_signing_enabled": True},
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        connect_timeout=3,
        read_timeout=20,
        # Requests and jobs are tried again as a whole, and must not hold their threads meanwhile.
        retries={"mode": "standard", "total_max_attempts": 2},
        max_pool_connections=64,
    )
    verify = bucket.authority or True
    return session.resource("s3", endpoint_url=bucket.endpoint, verify=verify, config=config)


class BucketStorage(S3Storage):  # type: ignore[misc]
    """An object appears whole or not at all. Saving under a used name replaces it."""

    def __init__(self, bucket: Bucket, folder: str = "") -> None:
        self._place = bucket
        self._root = bucket.prefix + folder
        super().__init__(
            bucket_name=bucket.name,
            location=self._root,
            session_profile=None,
            transfer_config=TransferConfig(LARGE_BYTES, AT_ONCE, multipart_chunksize=2**24),
        )

    @property
    def connection(self) -> Any:
        """One for all threads, as its client is thread-safe and takes long to make."""
        with _connecting:
            return _resource(self._place)

    def _call(self, operation: str, **parameters: Any) -> Any:
        with _asking():
            client = self.connection.meta.client
            return getattr(client, operation)(Bucket=self.bucket_name, **parameters)

    def _pages(self, operation: str, prefix: str, **parameters: Any) -> Iterator[Any]:
        with _asking():
            pages = self.connection.meta.client.get_paginator(operation).paginate
            yield from pages(Bucket=self.bucket_name, Prefix=self._root + prefix, **parameters)

    @contextmanager
    def streaming(self, name: str) -> Iterator["File[bytes]"]:
        """To be read once, from start to end. A body that is cut short raises."""
        answer = self._call("get_object", Key=self._normalize_name(name))
        with _asking(), closing(answer["Body"]) as body:
            stream = File(body, name)
            stream.size = answer["ContentLength"]
            yield stream

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        """One round trip, and all of the file: no later read can fail."""
        with self.streaming(name) as stream:
            if stream.size <= LARGE_BYTES:
                return File(io.BytesIO(stream.read()), name)
            copy: IO[bytes] = tempfile.TemporaryFile(dir=settings.HOME)  # noqa: SIM115 (returned)
            shutil.copyfileobj(stream, copy, 2**20)
        copy.seek(0)
        file = File(copy, name)
        file.size = stream.size
        return file

    def _save(self, name: str, content: "File[bytes]") -> str:
        if content.size > LARGE_BYTES:
            with _asking():
                super()._save(name, content)
        else:
            self._call(
                "put_object", Key=self._normalize_name(name), Body=b"".join(content.chunks())
            )
        return name

    def exists(self, name: str) -> bool:
        # The answer to HEAD does not tell a missing file from a missing bucket.
        key = self._normalize_name(name)
        found = self._call("list_objects_v2", Prefix=key, MaxKeys=1).get("Contents", [])
        return any(each["Key"] == key for each in found)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with _asking():
            listed: tuple[list[str], list[str]] = super().listdir(name)
        return listed

    def get_modified_time(self, name: str) -> datetime:
        with _asking():
            modified: datetime = super().get_modified_time(name)
        return modified

    def url(self, name: str | None, *args: Any, **options: Any) -> str:
        raise NotImplementedError("Stored files are served by the site alone.")

    def traces(self, prefix: str) -> list[str]:
        """As on disk, but with the files of which only an earlier version is left."""
        keys: set[str] = set()
        for page in self._pages("list_object_versions", prefix, Delimiter="/"):
            keys.update(each["Key"] for each in page.get("Versions", []))
            keys.update(each["Prefix"] for each in page.get("CommonPrefixes", []))
        return sorted(key.removeprefix(self._root) for key in keys)

    def delete(self, name: str) -> None:
        """Every version: in a bucket that keeps them, a plain delete only hides the file."""
        key = self._normalize_name(name)
        for version in list(self._versions(name)):
            if version["Key"] == key:
                self._destroy(version)

    def delete_folder(self, folder: str) -> None:
        """With the parts of files that a killed process was sending."""
        list(side_by_side(self._destroy, list(self._versions(f"{folder}/"))))
        for page in self._pages("list_multipart_uploads", f"{folder}/"):
            for each in page.get("Uploads", []):
                self._call("abort_multipart_upload", Key=each["Key"], UploadId=each["UploadId"])

    def _versions(self, prefix: str) -> Iterator[dict[str, str]]:
        for page in self._pages("list_object_versions", prefix):
            for each in (*page.get("Versions", []), *page.get("DeleteMarkers", [])):
                yield {"Key": each["Key"], "VersionId": each["VersionId"]}

    def _destroy(self, version: dict[str, str]) -> None:
        with suppress(FileNotFoundError):
            self._call("delete_object", **version)

    def try_out(self) -> None:
        """Raise unless a file can be saved, read and destroyed, as masking needs."""
        name = f"trial-{secrets.token_hex(8)}.part"
        self.save(name, ContentFile(b"trial"))
        self.open(name).close()
        self.delete(name)
        if self.traces(name):
            raise _outage("The file storage keeps what is deleted, so masking cannot work.")
