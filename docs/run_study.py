"""Runs a reader study through the API, from import to export. It needs only Python 3.11.

It waits wherever a person must look, read or sign. docs/api.md shows how to call it.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

PIECE_BYTES = 32 * 2**20


class Api:
    def __init__(self, site: str, token: str, poll: float) -> None:
        self.site, self.token, self.poll = site.rstrip("/"), token, poll

    def open(self, path: str, data: bytes | None = None, **headers: str) -> Any:
        url = f"{self.site}/api/v1/{urllib.parse.quote(path)}"
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        request = urllib.request.Request(url, data, named)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        while True:
            try:
                return urllib.request.urlopen(request, timeout=600)
            except urllib.error.HTTPError as error:
                if error.code != 429:
                    sys.exit(f"{path}: {error.code} {error.read().decode()}")
                time.sleep(int(error.headers["Retry-After"]))

    def call(self, path: str, data: bytes | None = None, **headers: str) -> Any:
        with self.open(path, data, **headers) as response:
            return json.loads(response.read() or "null")

    def post(self, path: str, /, **fields: object) -> Any:
        return self.call(path, json.dumps(fields).encode(), Content_Type="application/json")

    def send(self, path: str, name: str, data: bytes, **headers: str) -> Any:
        headers |= {"Content_Type": "application/octet-stream"}
        return self.call(path, data, X_File_Name=urllib.parse.quote(name), **headers)

    def wait(self, path: str, ready: Callable[[Any], object]) -> Any:
        while not ready(state := self.call(path)):
            time.sleep(self.poll)
        return state

    def finish(self, job: dict[str, Any]) -> None:
        job = self.wait(f"jobs/{job['id']}/", lambda job: job["finished_at"])
        if job["state"] != "done":
            sys.exit(f"The {job['kind']} {job['state']}. {job['error']}")


def upload(api: Api, path: str, file: Path, name: str) -> None:
    """In pieces, so that a large zip need not fit in memory."""
    status = file.stat()
    whole = {"X_File_Size": str(status.st_size), "X_File_Stamp": str(status.st_mtime_ns)}
    with file.open("rb") as source:
        while not (
            answer := api.send(
                path, name, X_Offset=str(source.tell()), data=source.read(PIECE_BYTES), **whole
            )
        )["whole"]:
            source.seek(answer["received"])


def import_cases(api: Api, name: str, images: Path, table: Path) -> str:
    slug: str = api.post("collections/", name=name)["slug"]
    run = f"collections/{slug}/imports/{api.post(f'collections/{slug}/imports/')['id']}/"
    if images.is_dir():
        for file in sorted(filter(Path.is_file, images.rglob("*"))):
            upload(api, f"{run}files/", file, file.relative_to(images).as_posix())
    else:
        upload(api, f"{run}files/", images, images.name)
    api.send(f"{run}tables/", table.name, table.read_bytes())
    api.finish(api.post(f"{run}start/")["job"])
    print("Imported:", api.call(run)["fates"])
    return slug


def open_study(api: Api, collection: str, options: argparse.Namespace) -> str:
    slug: str = api.post("studies/", name=options.name, collection=collection)["study"]["slug"]
    study = f"studies/{slug}/"
    sample = api.post(f"{study}sample/", design={"size": options.cases})
    print("Drawn:", {stratum["stratum"]: stratum["cases"] for stratum in sample["strata"]})
    for warning in sample["warnings"]:
        print("Warning:", warning)
    api.post(f"{study}ai/", scorer=options.scorer)
    if api.call(f"{study}contexts/")["count"]:
        print(f"Waiting for you to approve the clinical context: {api.site}/{study}context/")
        api.wait(f"{study}contexts/", lambda waiting: not waiting["count"])
    for username, name, check in options.reader:
        invited = api.post(
            f"{study}invitations/", username=username, name=name, identity_check=check
        )
        print(f"Give this link to {name} alone: {invited['link']}")
    api.finish(api.post(f"{study}open/"))
    return study


def conclude(api: Api, study: str, folder: Path) -> None:
    print("Waiting for the readers to read and sign.")
    api.wait(study, lambda state: state["done"]["reading"])
    print(f"Waiting for you to sign the lock: {api.site}/{study}lock/")
    api.wait(study, lambda state: state["study"]["state"] == "locked")
    for run in api.call(f"{study}ai/")["runs"]:
        if run["use"] != "unused":
            api.finish(run["run"]["job"])
    api.finish(api.post(f"{study}analyses/"))
    print("Result:", api.call(f"{study}analyses/")["results"][0]["sentence"])
    api.finish(api.post(f"{study}exports/"))
    export = api.call(f"{study}exports/")["results"][0]
    archive = folder / export["filename"]
    with (
        api.open(f"{study}exports/{export['id']}/archive.zip") as source,
        archive.open("w+b") as file,
    ):
        shutil.copyfileobj(source, file)
        file.seek(0)
        if hashlib.file_digest(file, "sha256").hexdigest() != export["sha256"]:
            sys.exit(f"{archive} was damaged on its way. Download it again.")
    print("Saved", archive)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", help="such as https://reading.example.org")
    parser.add_argument("name", help="of the new collection and its study")
    parser.add_argument("images", type=Path, help="a folder or a zip")
    parser.add_argument("table", type=Path, help="the case table")
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--scorer", default="", help="the AI, by its name under Scorers")
    person = ("USERNAME", "NAME", "IDENTITY_CHECK")
    parser.add_argument("--reader", nargs=3, action="append", required=True, metavar=person)
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the archive")
    parser.add_argument("--poll", type=float, default=10, help="seconds between looks")
    options = parser.parse_args()
    token = os.environ.get("READERSTUDY_TOKEN") or sys.exit("Set READERSTUDY_TOKEN.")
    api = Api(options.site, token, options.poll)
    # Only an administrator exports. Better to learn that now than after weeks of reading.
    api.call("site/team/")
    options.out.mkdir(parents=True, exist_ok=True)
    collection = import_cases(api, options.name, options.images, options.table)
    conclude(api, open_study(api, collection, options), options.out)


if __name__ == "__main__":
    main()
