"""This module describes an image in words, and scales down an image or a PDF's page for a model to look at."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from PIL import Image, ImageOps, ImageStat

from websum.convert.refusals import damaged
from websum.convert.sniff import DEFAULT_MOST_BYTES, KIND_NAMES, sniff, unzipped
from websum.core.document import Block, Document
from websum.core.download import Download
from websum.core.errors import ConversionError

MAX_PIXELS = 100_000_000  # Decoded pixels take four bytes each. A JPEG may be decoded at an eighth of its width.

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF", "ICO")  # Some of Pillow's others run programs.
_MAX_SIDE = 8000  # Model APIs refuse more.
_PDF_SCALE = 200 / 72  # 200 dots an inch show the smallest print.
_SMALL_PNG = 200_000  # A PNG of this many bytes is sent however much smaller the JPEG would be.
_LARGE_PNG = 3_000_000  # Model APIs take 5 MB, counted after Base64.
_ORIENTATION = 0x0112  # This EXIF tag says how the camera was held.
_ON_ITS_SIDE = (5, 6, 7, 8)


def image_document(download: Download) -> Document:
    """Describe an image by its type and size, which its header alone tells."""
    with _opened(download.body) as image:
        # A PNG would have to be decoded for its EXIF data, unless that stands before the pixels.
        is_turned = Image.Image.getexif(image).get(_ORIENTATION) in _ON_ITS_SIDE and image.format != "TIFF"
        width, height = image.size[::-1] if is_turned else image.size
        name = {"MPO": "JPEG", "WEBP": "WebP"}.get(image.format or "", image.format)
        picture = f"{name}, {width}×{height} pixels"
        if name == "TIFF" and _page_count(image) > 1:
            picture += f", {_page_count(image)} pages"
        elif name != "JPEG" and getattr(image, "is_animated", False):
            picture += ", animated"
    text = f"[image: {picture}]"
    return Document(download.url, text, (Block("paragraph", 0, len(text)),), is_markdown=False, picture=picture)


def scaled_image(
    download: Download, page: int | None, most_pixels: int, most_bytes: int = DEFAULT_MOST_BYTES
) -> tuple[bytes, str, int, int]:
    """Return the encoded image, its media type, width and height. The pages of a PDF or a TIFF count from 1."""
    download = unzipped(download, most_bytes)
    kind = sniff(download)
    number = 1 if page is None else page
    if kind == "pdf":
        from websum.convert.pdf.reading import opened_pdf

        with opened_pdf(download.body) as document:
            _check_page(number, len(document))
            return _encoded(_drawn(document[number - 1], most_pixels), is_photo=False)
    if kind != "image":
        raise ConversionError(
            "not_image",
            f"format=image works on a raster image or a PDF, and this is {KIND_NAMES[kind]}.",
            "Leave format out to read it as text.",
        )
    with _opened(download.body) as image:
        _check_page(number, _page_count(image))
        image.seek(number - 1)
        size = _fitted(*image.size, most_pixels)
        image.draft(None, size)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError  # `_opened` words this as it does Pillow's own refusal.
        small = ImageOps.exif_transpose(_in_eight_bits(image).resize(size, Image.Resampling.LANCZOS, reducing_gap=3))
        return _encoded(_opaque(small), is_photo=image.format in ("JPEG", "MPO"))


@contextmanager
def _opened(body: bytes) -> Iterator[Image.Image]:
    """Open an image, and turn Pillow's refusals into errors that say why."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(body), formats=_FORMATS) as image:
            yield image
    except Image.DecompressionBombError:
        message = f"This image has more than the limit of {MAX_PIXELS // 1_000_000} million pixels."
        raise ConversionError("image_too_large", message, "Look for a smaller version of it.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:  # Each decoder has its own.
        raise damaged("image", "image_damaged") from error


def _page_count(image: Image.Image) -> int:
    return int(getattr(image, "n_frames", 1)) if image.format == "TIFF" else 1  # An animation shows its first frame.


def _check_page(number: int, count: int) -> None:
    if not 1 <= number <= count:
        hint = f"Ask for #page=1 to #page={count}." if count > 1 else "Leave #page out."
        raise ConversionError("no_such_page", f"There is no page {number}: this file has {count}.", hint)


def _fitted(width: float, height: float, most_pixels: int) -> tuple[int, int]:
    """Return the largest size of this shape that has at most `most_pixels`, without enlarging it."""
    scale = min(1, math.sqrt(most_pixels / (width * height)), min(_MAX_SIDE, most_pixels) / max(width, height))
    return max(int(width * scale), 1), max(int(height * scale), 1)


def _drawn(page: Any, most_pixels: int) -> Image.Image:
    width, height = page.get_size()
    size = _fitted(width * _PDF_SCALE, height * _PDF_SCALE, most_pixels)
    scale = min(size[0] / width, size[1] / height) * (1 - 1e-9)  # PDFium rounds each side up.
    image: Image.Image = page.render(scale=scale).to_pil().convert("RGB")
    return image


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Convert an image to a mode that scales smoothly."""
    if image.mode.startswith(("I", "F")):  # A plain conversion would clip all above 255 to white.
        deep = image.convert("F")
        brightest = max(cast(float, deep.getextrema()[1]), 1)
        return deep.point(lambda value: value * (255 / brightest)).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _opaque(image: Image.Image) -> Image.Image:
    """Put a transparent image on white, or on black if it is itself nearly white, as a logo for a dark page is."""
    if image.mode != "RGBA":
        return image
    alpha = image.getchannel("A")
    is_light = alpha.getbbox() and ImageStat.Stat(image.convert("L"), alpha).mean[0] > 240
    backdrop = Image.new("RGB", image.size, "black" if is_light else "white")
    backdrop.paste(image, mask=alpha)
    return backdrop


def _encoded(image: Image.Image, is_photo: bool) -> tuple[bytes, str, int, int]:
    """Encode an image as PNG, which keeps text and lines sharp, unless JPEG is far smaller."""

    def saved(form: str, **options: int) -> bytes:
        image.save(buffer := io.BytesIO(), form, **options)
        return buffer.getvalue()

    image.info.clear()  # Colour profiles and comments no longer describe these pixels.
    jpeg = saved("JPEG", quality=85)
    if not is_photo and len(png := saved("PNG")) <= min(max(_SMALL_PNG, 2 * len(jpeg)), _LARGE_PNG):
        return png, "image/png", *image.size
    return jpeg, "image/jpeg", *image.size
