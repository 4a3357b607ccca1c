"""Images and scans, through a real MCP client and the command."""

import base64
import io
import json
import re
import subprocess

import pytest
from PIL import Image

from tests.cli.running import websum
from tests.convert.pdf_builder import IMAGE, build_pdf, lines
from tests.mcp_client import SCRIPTS, connect
from websum.text.tokens import count_tokens


def png(width, height):
    Image.new("RGB", (width, height), "teal").save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


@pytest.fixture
def fetch(make_settings):
    async def call(url, settings=None, **arguments):
        async with connect(make_settings(**settings or {})) as client:
            return await client.call_tool("fetch_url", {"url": url, **arguments})

    return call


def size_of(part):
    return Image.open(io.BytesIO(base64.b64decode(part.data))).size


async def test_an_image_is_described_and_sent_only_when_asked_for(site, fetch):
    (described,) = (await fetch(site.add("/chart", png(640, 480), "image/png"))).content
    assert "PNG, 640×480" in described.text
    ref = re.search(r'fetch_url\(url="(ws:\S+)", format="image"\)', described.text)[1]
    result = await fetch(ref, {"structured": "slim"}, format="Image")
    assert size_of(result.content[1]) == (640, 480) and result.content[1].mime_type == "image/png"
    assert result.structured_content is None


@pytest.mark.parametrize("limit", [100, 300, 1500])
async def test_an_image_is_scaled_to_the_budget(site, fetch, limit):
    words, image = (
        await fetch(site.add("/big", png(3000, 2000), "image/png"), format="image", max_tokens=limit)
    ).content
    width, height = size_of(image)
    assert 0.9 * limit < count_tokens(words.text) + width * height / 750 <= limit
    assert width / height == pytest.approx(1.5, rel=0.02)


async def test_a_scanned_page_says_so_and_names_the_call_that_shows_it(site, fetch):
    typed = lines("The weir was rebuilt in the spring, and has held since.")
    url = site.add("/report.pdf", build_pdf(typed, [IMAGE], typed), "application/pdf")
    (described,) = (await fetch(url)).content
    assert "Page 2 is a scan" in described.text
    ref = re.search(r'url="(ws:\S+#page=2)", format="image"', described.text)[1]
    words, image = (await fetch(ref, format="image")).content
    assert Image.open(io.BytesIO(base64.b64decode(image.data))).convert("L").resize((1, 1)).getpixel((0, 0)) < 200
    assert "#page=3" in words.text


async def test_what_is_no_image_says_what_to_do(site, fetch):
    result = await fetch(site.add("/page", "<p>The weir.</p>"), format="image")
    assert result.is_error and "Leave format out" in result.content[0].text


def test_the_command_writes_the_image_to_stdout(tmp_path):
    (path := tmp_path / "chart.png").write_bytes(png(64, 48))
    done = subprocess.run([SCRIPTS / "websum", "fetch", path, "--format", "image"], capture_output=True)
    assert Image.open(io.BytesIO(done.stdout)).size == (64, 48)
    assert json.loads(websum("fetch", path, "--format", "image", "--json").stdout)["image"]["width"] == 64
