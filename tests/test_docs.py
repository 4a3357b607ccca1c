import re
import shlex
import subprocess
import sys

import pytest

from tests.cli.running import websum
from tests.mcp_client import fenced
from tests.readme import ROOT, code_blocks
from tests.reference import PAGES, regenerated
from tests.searchable import add_search
from websum.settings import Settings

DOCS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_has_not_drifted(page):
    assert (ROOT / page).read_text(encoding="utf-8") == regenerated(page), "run python -m tests.reference"


def test_the_readmes_output_is_real():
    arguments = shlex.split(code_blocks("README.md", "sh")[0].rpartition("/websum ")[2])
    done, shown = websum(*arguments, cwd=ROOT), code_blocks("README.md", "text")[0]
    assert "retried up to 5 times" in done.stdout
    assert re.sub(r"ws:\w+|\d+", "", shown).endswith(re.sub(r"ws:\w+|\d+", "", done.stderr))
    # How many blocks fit depends on the length of this checkout's path, so the README's own are looked up.
    blocks = re.search(r"\[(b[\d-]+)\]", shown)[1]
    assert fenced(shown) == fenced(websum("fetch", f"{arguments[1]}#{blocks}", cwd=ROOT).stdout)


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
