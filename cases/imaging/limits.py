"""What no image may exceed, in any format."""

from cases.imaging.errors import ImageError

MAX_FILE_BYTES = 256_000_000
MAX_PIXELS = 64_000_000
# DICOM holds Rows and Columns in 16 bits.
MAX_SIDE = 65_535


def check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ImageError(
            f"The file is over the limit of {MAX_FILE_BYTES // 10**6} MB for one image."
        )


def too_many_pixels() -> ImageError:
    return ImageError(f"The image is over the limit of {MAX_PIXELS // 10**6} megapixels.")


def check_pixels(rows: int, columns: int) -> None:
    if rows * columns > MAX_PIXELS:
        raise too_many_pixels()
    if max(rows, columns) > MAX_SIDE:
        raise ImageError(f"The image is over the limit of {MAX_SIDE:,} pixels along one side.")
