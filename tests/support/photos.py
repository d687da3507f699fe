"""Photos as a phone saves them."""

import io
import random

from PIL import Image

_ORIENTATION, _TURN_RIGHT = 0x0112, 6


def phone_photo(size=(4032, 3024), seed=0):
    """About 8 MB, and stored on its side. Seen upright, its top is red and the rest grey noise."""
    noise = Image.frombytes("L", size, random.Random(seed).randbytes(size[0] * size[1]))
    image = noise.convert("RGB")
    image.paste("red", (0, 0, size[0] // 4, size[1]))
    exif = Image.Exif()
    exif[_ORIENTATION] = _TURN_RIGHT
    return saved(image, "JPEG", quality=93, exif=exif)


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
