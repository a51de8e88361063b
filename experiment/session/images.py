"""The validation of image files, before a session shows them."""

from pathlib import Path

lazy from PIL import Image

from yoked.core.errors import YokedError


def check_image(path: Path) -> None:
    """Raise unless `path` is a PNG or JPEG file that can be decoded completely."""
    if not path.is_file():
        raise YokedError(f"the image {path.absolute()} does not exist")
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            image.load()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise YokedError(f"cannot read the image {path} as PNG or JPEG: {error}") from None
