import re
import shlex
import subprocess
import sys

import pytest

from tests.cli.running import installed_websum
from tests.readme import ROOT, code_blocks
from tests.reference import PAGES, regenerated
from tests.searchable import add_search
from websum.settings import Settings

DOCS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_has_not_drifted(page):
    assert (ROOT / page).read_text(encoding="utf-8") == regenerated(page), "run python -m tests.reference"


@pytest.mark.parametrize("has_vocabulary", [True, False])
def test_the_readmes_first_command_prints_what_it_shows(has_vocabulary, site, tmp_path):
    for page in (ROOT / "examples/site").rglob("*.html"):
        site.add(f"/{page.relative_to(ROOT / 'examples/site').as_posix()}", page.read_text(encoding="utf-8"))
    site.routes["/"] = site.routes["/index.html"]
    port = site.origin.rpartition(":")[2]
    command = code_blocks("README.md", "sh")[0].rpartition("/websum ")[2].replace("8123", port)
    # The site is no proxy, so the vocabulary cannot be downloaded through it.
    without = {"TIKTOKEN_CACHE_DIR": str(tmp_path), "HTTPS_PROXY": site.origin}
    done = installed_websum(*shlex.split(command), **({} if has_vocabulary else without))
    printed = (done.stdout + done.stderr).replace(port, "8123")
    shown = code_blocks("README.md", "text")[0]
    assert "retried 5 times" in shown
    assert re.sub(r"ws:\w+", "", printed) == re.sub(r"ws:\w+", "", shown)  # Each store draws its own refs.


@pytest.mark.parametrize(
    "example", code_blocks("docs/python.md", "python"), ids=lambda code: code.splitlines()[-1][:30]
)
def test_the_python_guides_examples_print_what_they_say(example, site, monkeypatch):
    add_search(site)
    for name, value in {"SEARXNG_URL": site.origin, "ALLOW_PRIVATE": "127.0.0.1", "BROWSER": "never"}.items():
        monkeypatch.setenv(f"WEBSUM_{name}", value)
    script = example.replace("https://example.org", site.origin)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", cwd=ROOT)
    assert (done.stdout.splitlines(), done.stderr) == (re.findall(r"#> (.*)", example), "")


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_and_settings_exist(page):
    text = page.read_text(encoding="utf-8")
    for variable in re.findall(r"WEBSUM_(?!TEST_)([A-Z_]+)", text):
        assert variable.lower() in Settings.model_fields
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
