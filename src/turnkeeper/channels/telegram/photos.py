"""Tells which files Telegram takes as photos."""

from io import BytesIO

PHOTO_BYTES = 10 * 2**20
PHOTO_SIDES = 10_000  # the width and the height together
PHOTO_RATIO = 20


def is_photo(data: bytes) -> bool:
    """Tells this from the picture's header alone. A GIF is no photo, since it would stop moving."""
    from PIL import Image  # only a gateway that sends files pays for it

    if len(data) > PHOTO_BYTES:
        return False
    try:
        with Image.open(BytesIO(data), formats=("JPEG", "PNG", "WEBP")) as picture:
            short, long = sorted(picture.size)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return short + long <= PHOTO_SIDES and long <= PHOTO_RATIO * short
