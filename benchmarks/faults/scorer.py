"""A cheap external scorer whose right answer is known: a hash of a case's pixels.

It runs as a script, on the standard library alone.
"""

import hashlib
import json
import sys
import time
from collections.abc import Iterable
from pathlib import Path


def score_of(digests: Iterable[str]) -> float:
    """From the SHA-256 of each image's pixels."""
    return int(hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()[:8], 16) / 2**32


def main(source: Path, output: Path, seconds: float) -> None:
    with (output / "cases.csv").open("w") as table:
        print("case,score", file=table)
        for case in json.loads((source / "manifest.json").read_text())["cases"]:
            # Uncompressed 16-bit pixels are a DICOM file's last bytes.
            pixels = (
                (source / image["file"]).read_bytes()[-2 * image["rows"] * image["columns"] :]
                for image in case["images"]
            )
            score = score_of(hashlib.sha256(each).hexdigest() for each in pixels)
            print(case["case"], score, sep=",", file=table, flush=True)
            time.sleep(seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
