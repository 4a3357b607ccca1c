import os
import subprocess
from pathlib import Path

import pytest

from tests.cli.running import websum
from tests.mcp_client import SCRIPTS
from websum.cli.tools import local_page
from websum.core.errors import DownloadError

SAMPLE = Path(__file__).parents[2] / "examples/sample.html"


@pytest.mark.parametrize("target", ["sample.html#retries", f"{SAMPLE.as_uri()}#retries"])
def test_a_fragment_selects_a_section_of_a_file(target):
    done = websum("fetch", target, "--max-tokens", "400", "--offline", cwd=SAMPLE.parent)
    assert "retried up to 5 times" in done.stdout and "fictional" not in done.stdout


def test_a_file_may_have_a_hash_in_its_name(tmp_path, make_settings):
    (path := tmp_path / "C# notes.txt").write_text("heron")
    for target in (str(path), path.as_uri(), path.as_uri().replace("file://", "file://localhost")):
        assert local_page(target, make_settings()).url == path.as_uri()


@pytest.mark.parametrize("target", ["my notes.v2.html", "absent.html#top", "feed.xml", "file://[x", "file:///a%00b"])
def test_what_cannot_be_a_site_is_a_missing_file(target, make_settings):
    with pytest.raises(DownloadError, match="cannot be read"):
        local_page(target, make_settings())


@pytest.mark.parametrize("target", ["example.md", "example.com/a.pdf", "example.com?f=a.pdf", "example.com#a.pdf"])
def test_a_bare_host_is_not_a_file(target, make_settings):
    assert local_page(target, make_settings()) is None


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_closed_stdin():
    done = subprocess.run(["sh", "-c", '"$0" fetch - <&-', SCRIPTS / "websum"], capture_output=True, text=True)
    assert done.returncode == 2 and "Standard input is closed" in done.stderr
