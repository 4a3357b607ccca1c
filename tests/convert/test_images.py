import io
import random
import struct
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.convert.pdf_builder import IMAGE, build_pdf, text
from tests.convert.test_formats import download, read
from websum.convert.images import scaled_image
from websum.core.errors import ConversionError


def saved(image, form="PNG", **options):
    image.save(buffer := io.BytesIO(), form, **options)
    return buffer.getvalue()


def shown(body, page=None, most_pixels=1_000_000):
    data, media_type, width, height = scaled_image(download(body), page, most_pixels)
    image = Image.open(io.BytesIO(data))
    assert (image.get_format_mimetype(), image.size) == (media_type, (width, height))
    assert width * height <= most_pixels
    return image


def failure(body, page=None):
    with pytest.raises(ConversionError) as raised:
        shown(body, page)
    return raised.value.code


@pytest.mark.parametrize("name", ["PNG", "JPEG", "GIF", "WebP", "AVIF", "BMP", "TIFF", "ICO"])
def test_an_image_gives_its_type_and_size_and_can_be_shown(name):
    body = saved(Image.new("RGB", (64, 64), "red"), name)
    assert read(body, "text/html").picture == f"{name}, 64×64 pixels"
    red, green, _ = shown(body).getpixel((9, 9))
    assert red > 240 > 15 > green


@given(st.integers(1, 900), st.integers(1, 90), st.integers(1, 9000), st.sampled_from(["1", "P", "LA", "I;16"]))
@settings(max_examples=40)
def test_any_shape_fits_and_is_never_enlarged(width, height, most_pixels, mode):
    image = shown(saved(Image.new(mode, (width, height))), None, most_pixels)
    assert image.width <= width and image.height <= height


@pytest.mark.parametrize("form", ["JPEG", "TIFF", "PNG", "WEBP"])
def test_a_photo_taken_on_its_side_is_turned_upright(form):
    photo = Image.new("RGB", (80, 40), "white")
    photo.paste("black", (0, 0, 40, 40))
    (exif := Image.Exif())[0x0112] = 6
    body = saved(photo, form, exif=exif)
    upright = shown(body, None, 800).convert("L")
    assert "40×80" in read(body).picture
    assert upright.size == (20, 40) and upright.getpixel((10, 5)) < 20 < 230 < upright.getpixel((10, 35))


@pytest.mark.parametrize(("ink", "backdrop"), [("black", (255, 255, 255)), ("white", (0, 0, 0))])
def test_what_is_drawn_on_transparency_stays_visible(ink, backdrop):
    logo = Image.new("RGBA", (20, 20))
    logo.paste(ink, (5, 5, 15, 15))
    assert shown(saved(logo)).getpixel((0, 0)) == backdrop


def test_sixteen_bits_are_not_clipped_to_white():
    image = Image.frombytes("I;16", (2, 1), struct.pack("<2H", 20_000, 60_000))
    assert shown(saved(image)).getpixel((0, 0)) in (84, 85)


def test_an_animation_shows_its_first_frame_and_a_tiff_the_page_asked_for():
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    gif, tiff = (saved(first, form, save_all=True, append_images=[second]) for form in ("GIF", "TIFF"))
    assert (read(gif).picture, read(tiff).picture) == ("GIF, 8×8 pixels, animated", "TIFF, 8×8 pixels, 2 pages")
    assert (shown(gif).getpixel((0, 0)), shown(tiff, 2).getpixel((0, 0))) == ((255, 0, 0), (0, 0, 255))


def test_noise_goes_as_jpeg_and_a_drawing_as_png():
    noise = Image.frombytes("RGB", (400, 400), random.Random(1).randbytes(480_000))
    assert (shown(saved(noise)).format, shown(saved(Image.new("RGB", (400, 400)))).format) == ("JPEG", "PNG")


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_small_file_that_claims_a_vast_size_is_not_decoded(side):
    body = saved(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack(">2I", side, side) + body[24:29]
    assert failure(body[:12] + header + struct.pack(">I", zlib.crc32(header)) + body[33:]) == "image_too_large"


def test_a_page_of_a_pdf_is_drawn():
    body = build_pdf([text("Weir")], [IMAGE])
    assert shown(body, None, 75_000).getpixel((120, 150)) == (255, 255, 255)
    scan = shown(body, 2, 75_000)
    assert scan.getpixel((120, 150)) == (128, 128, 128) and scan.width * scan.height > 73_000


def test_what_cannot_be_shown_says_why():
    whole = saved(Image.effect_noise((50, 50), 9))
    assert failure(whole[:20]) == failure(whole[:200]) == "image_damaged"
    assert failure(whole, 2) == failure(build_pdf([]), 0) == "no_such_page"
    assert failure("<p>A page") == "not_image"
