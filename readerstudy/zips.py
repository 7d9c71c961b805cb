"""What all readers of zips must know of the standard library's."""

import struct
import zipfile
import zlib

#: zipfile cannot bound what one read of another method unpacks to.
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
#: What it raises for a damaged zip, besides OSError for a place before a file's start.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, struct.error, EOFError),
    # An unknown version or flag, or a password; a name or an offset that cannot be.
    *(RuntimeError, ValueError, OverflowError),
)
