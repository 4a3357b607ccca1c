"""The README's own commands, so that the tested ones are the published ones."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "examples/sample.html"


def code_blocks(page, language):
    blocks = re.findall(rf"(?ms)^(```+){language}\n(.*?)^\1$", (ROOT / page).read_text(encoding="utf-8"))
    return [code for _, code in blocks]


def section(heading):
    return (ROOT / "README.md").read_text(encoding="utf-8").partition(f"### {heading}\n")[2].partition("\n#")[0]


def commands(heading):
    """The shell lines under a heading, with this checkout as the repository."""
    return re.search(r"(?ms)^```sh\n(.*?)^```$", section(heading))[1].replace("git+URL", f"git+{ROOT.as_uri()}")
