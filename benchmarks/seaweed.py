"""A real S3 server of this process's own: SeaweedFS, on loopback alone."""

import json
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from benchmarks.processes import BenchmarkError, Service, free_ports, local_url, search_path

_PORTS = [
    f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
]


def weed() -> str | None:
    return shutil.which("weed", path=search_path())


class Seaweed:
    def __init__(self, folder: Path) -> None:
        if not (program := weed()):
            raise BenchmarkError("weed is missing. It is in conda-forge's package seaweedfs.")
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, ports = folder, dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
        self.url = local_url(ports["s3.port"])
        self._keys = secrets.token_hex(8), secrets.token_hex(16)
        credentials = [dict(zip(("accessKey", "secretKey"), self._keys, strict=True))]
        identity = {"name": "site", "credentials": credentials, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3.ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",  # so it holds no election
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 500,  # each bucket takes several
            "volume.minFreeSpace": "100MiB",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        self._command = [program, "server", "-s3", *(f"-{k}={v}" for k, v in options.items())]
        self._ports = ports.values()
        config = Config(defaults_mode="legacy", proxies={}, retries={"total_max_attempts": 1})
        session = boto3.Session(*self._keys, region_name="us-east-1")
        self.client: Any = session.client("s3", endpoint_url=self.url, config=config)

    def __enter__(self) -> Self:
        self._service = Service(self._command, self._folder / "weed.log")
        try:
            self._service.wait_until(self._stores)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._service.kill()
        for port in self._ports:
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                socket.unlink()

    def _stores(self) -> bool:
        with suppress(BotoCoreError, ClientError):
            self.client.create_bucket(Bucket="ready")
        with suppress(BotoCoreError, ClientError):
            self.client.put_object(Bucket="ready", Key="ready", Body=b"ready")
            return True
        return False

    def new_bucket(self, *, versioned: bool = False, folder: str = "") -> dict[str, str]:
        """The settings of a site that uses it."""
        name = f"site-{secrets.token_hex(4)}"
        self.client.create_bucket(Bucket=name)
        if versioned:
            status = {"Status": "Enabled"}
            self.client.put_bucket_versioning(Bucket=name, VersioningConfiguration=status)
        return {
            "READERSTUDY_S3_URL": f"{self.url}/{name}/{folder}",
            "READERSTUDY_S3_ACCESS_KEY": self._keys[0],
            "READERSTUDY_S3_SECRET_KEY": self._keys[1],
            "no_proxy": "*",
        }
