"""Follow the README's set-up, word for word, from an empty home folder to a scripted page read in the real opencode.

It installs the checkout's last commit from a git URL, so it needs a package index, and uv, opencode and Chromium.
"""

import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.clients import scripted_opencode
from tests.readme import commands, section
from tests.vocabulary import install_vocabulary


def follow(home):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "WEBSUM_", "VIRTUAL_ENV"))}
    env |= {"HOME": str(home), "PATH": f"{home}/.local/bin{os.pathsep}{env['PATH']}"}

    def run(script, *, offline=False):
        print(f"$ {script.strip()}", flush=True)
        command = [*scripted_opencode.LOOPBACK_ONLY * offline, "bash", "-ec", script]
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True, "check": True}
        return subprocess.run(command, cwd=home, env=env, **options).stdout

    run(commands("llama.cpp"))
    server = json.loads((home / "mcp.json").read_text())["mcpServers"]["websum"]["command"]
    assert Path(server).samefile(home / ".local/bin/websum-mcp"), server

    # Claude Code is not installed, so a function shows what it would be given.
    *asked, registered = run(f'claude() {{ printf "%s\\n" "$@"; }}\n{commands("Claude Code")}').splitlines()
    assert asked == ["mcp", "add", "--scope", "user", "websum", "--"] and Path(registered).samefile(server)
    assert "`~/.claude/settings.json`" in section("Claude Code")

    # From here on there is no network, and so no repository to ask at start-up.
    run(commands("opencode").partition(" && ")[2], offline=True)
    rule, file = re.search(r"`(\{.*\})` in `~/(.*?)`", section("opencode")).groups()
    (home / file).write_text(json.dumps(json.loads((home / file).read_text()) | json.loads(rule)))
    reply = run(shlex.join(scripted_opencode.COMMAND), offline=True)
    assert scripted_opencode.ANSWER in reply, reply
    print(reply)

    install, *uses = commands("The command line").splitlines()
    assert all(commands(client).startswith(f"{install} && ") for client in ("Claude Code", "opencode", "llama.cpp"))
    printed = run("\n".join(uses), offline=True)
    assert "It ran a page's script" in printed and str(home) in printed, printed


if __name__ == "__main__":
    install_vocabulary()
    with tempfile.TemporaryDirectory() as folder:
        follow(Path(folder))
