"""Orthanc with DICOMweb, storing images as lossless JPEG-LS."""

import json
import subprocess
import urllib.request
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydicom import uid

from benchmarks.processes import BenchmarkError, free_port, is_isolated, local_url, program, server
from readerstudy.jobs.processes import cores

PACKAGES = "orthanc orthanc-dicomweb"
DICOMWEB = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


@dataclass(frozen=True)
class Orthanc:
    port: int

    def store(self, files: Iterable[Path]) -> None:
        """As many uploads at once as there are cores."""
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(self._upload, files))

    def _upload(self, file: Path) -> None:
        url, headers = f"{local_url(self.port)}/instances", {"Content-Type": "application/dicom"}
        urllib.request.urlopen(urllib.request.Request(url, file.read_bytes(), headers)).close()


def installed() -> str:
    """The program's path."""
    if not DICOMWEB.exists():
        raise BenchmarkError(f"Orthanc is missing. On Debian or Ubuntu: apt-get install {PACKAGES}")
    return program("Orthanc", PACKAGES)


def version() -> str:
    return subprocess.check_output([installed(), "--version"], text=True).split()[1]


@contextmanager
def running(folder: Path, *, compress: bool = True, dicomweb: bool = True) -> Iterator[Orthanc]:
    if not is_isolated():
        raise BenchmarkError("Orthanc listens on every address, so it runs only in isolation.")
    folder.mkdir()
    port, configuration = free_port(), folder / "orthanc.json"
    settings: dict[str, object] = {
        "HttpPort": port,
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "DicomServerEnabled": False,
        "RemoteAccessAllowed": False,
    }
    if compress:
        settings["IngestTranscoding"] = uid.JPEGLSLossless
    if dicomweb:
        settings["Plugins"] = [str(DICOMWEB)]
        settings["DicomWeb"] = {"Enable": True, "Root": "/dicom-web/"}
    configuration.write_text(json.dumps(settings))
    with server([installed(), configuration], port, folder / "log"):
        yield Orthanc(port)
