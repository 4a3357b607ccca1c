"""Two ways to run a command. Both return its `returncode`, `stdout` and `stderr`."""

import contextlib
import os
import subprocess

from click.testing import CliRunner

from tests.mcp_client import SCRIPTS
from websum.cli import cli

LOOPBACK_WITHOUT_BROWSER = {"WEBSUM_ALLOW_PRIVATE": "127.0.0.1", "WEBSUM_BROWSER": "never"}


def websum(*arguments, stdin="", cwd=".", **env):
    """Run a command in this process, which has loaded the libraries and the vocabulary already."""
    words = list(map(str, arguments))
    with contextlib.chdir(cwd):
        done = CliRunner().invoke(cli, words, stdin, LOOPBACK_WITHOUT_BROWSER | env, catch_exceptions=False)
    return subprocess.CompletedProcess(words, done.exit_code, done.stdout, done.stderr)


def installed_websum(*arguments, stdin="", **env):
    """Run the installed command, for what depends on a process of its own: its streams, imports or vocabulary."""
    environment = os.environ | LOOPBACK_WITHOUT_BROWSER | env
    command = [SCRIPTS / "websum", *arguments]
    return subprocess.run(command, input=stdin, env=environment, capture_output=True, encoding="utf-8")
