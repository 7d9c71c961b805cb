"""What tells an image in any collection, whatever file or compression it came in."""

import hashlib

from cases.imaging.tissue import Pixels

# Along the longer side. Noise makes so many pixels of one exposure unlike those of any other.
_SAMPLES = 256


def fingerprint(pixels: Pixels) -> str:
    step = max(1, max(pixels.shape) // _SAMPLES)
    sample = pixels[::step, ::step].astype("<i4").tobytes()
    return hashlib.sha256(str(pixels.shape).encode() + sample).hexdigest()[:32]
