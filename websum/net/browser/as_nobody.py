#!/usr/bin/env python3
"""Run Chromium as the user `nobody`. When websum is root, Playwright starts this script in Chromium's place.

Chromium has no sandbox for root, and a page that broke out of it would own the machine. Playwright cannot choose the
user itself. The script imports nothing of websum's, and must stay executable.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from typing import Any

PROGRAM_VARIABLE = "WEBSUM_CHROMIUM"  # This variable names the real program.
NOBODY = 65534  # This id serves as both user and group. It needs no entry in /etc/passwd.

_PLAYWRIGHT_PIPES = (3, 4)
# All that Chromium needs. Keys and tokens stay away from a process that runs strangers' scripts.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_FILE", "FONTCONFIG_PATH")


def start(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start `command` as nobody, with none of root's groups."""
    return subprocess.Popen(command, user=NOBODY, group=NOBODY, extra_groups=[], **options)


def main() -> int:
    """Run Chromium in a home folder of its own, which is removed when it ends."""
    # Playwright's profile folder is in root's TMPDIR, which other users may be unable to enter.
    shared_folder = "/tmp" if os.access("/tmp", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="websum-chromium-", dir=shared_folder, ignore_cleanup_errors=True) as home:
        os.chown(home, NOBODY, NOBODY)
        flags = [flag for flag in sys.argv[1:] if not flag.startswith("--user-data-dir=")]
        command = [os.environ[PROGRAM_VARIABLE], f"--user-data-dir={home}/profile", *flags]
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= {"HOME": home, "TMPDIR": home}
        return start(command, cwd=home, env=environment, pass_fds=_PLAYWRIGHT_PIPES).wait()


if __name__ == "__main__":
    sys.exit(main())
