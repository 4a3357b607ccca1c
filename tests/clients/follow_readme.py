"""Follow the README's set-up, word for word, from an empty home folder to a reply inside the real opencode.

It installs the checkout's last commit from a git URL, so it needs a package index, and uv and opencode on PATH.
"""

import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.clients import scripted_opencode
from tests.readme import ROOT, commands, section
from tests.vocabulary import install_vocabulary


def follow(home):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "WEBSUM_", "VIRTUAL_ENV"))}
    env |= {"HOME": str(home), "PATH": f"{home}/.local/bin{os.pathsep}{env['PATH']}"}

    def run(script, *, offline=False):
        print(f"$ {script.strip()}", flush=True)
        command = [*scripted_opencode.LOOPBACK_ONLY * offline, "bash", "-ec", script]
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True, "check": True}
        return subprocess.run(command, cwd=home, env=env | {"UV_OFFLINE": str(offline).lower()}, **options).stdout

    run(commands("llama.cpp"))
    entry = json.loads((home / "mcp.json").read_text())["mcpServers"]["websum"]
    server = [entry["command"], *entry["args"]]
    assert server == ["uvx", "--from", f"git+{ROOT.as_uri()}", "websum-mcp"], server
    assert shlex.split(commands("Claude Code")) == ["claude", "mcp", "add", "websum", "--", *server]

    run(commands("opencode"), offline=True)
    (home / "opencode.json").write_text(re.search(r"`(\{.*\})`", section("opencode"))[1])
    reply = run(shlex.join(scripted_opencode.COMMAND), offline=True)
    assert scripted_opencode.ANSWER in reply, reply
    print(reply)

    install, *uses = commands("The command line").splitlines()
    run(install)
    assert str(home) in run("\n".join(uses), offline=True)


if __name__ == "__main__":
    install_vocabulary()
    with tempfile.TemporaryDirectory() as folder:
        follow(Path(folder))
