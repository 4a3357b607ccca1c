"""Check that the README's install line needs no compiler on any supported system. It needs uv and a package index.

uv takes a package's newest release even if that has no wheel. So the versions are first chosen as the line does,
and then exactly those must all have wheels. With `--newest`, this only prints the Python that uv would install.
"""

import json
import re
import subprocess
import sys
import tomllib

from tests.readme import ROOT, commands

PLATFORMS = (
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
)


def uv(*arguments, given=None):
    return subprocess.run(["uv", *arguments], input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def newest_python():
    """The version that uv installs on a machine without Python: its newest final release."""
    offered = json.loads(uv("python", "list", "cpython", "--only-downloads", "--output-format", "json"))
    finals = (re.fullmatch(r"3\.(\d+)\.\d+", download["version"]) for download in offered)
    return f"3.{max(int(version[1]) for version in finals if version)}"


def main():
    project = ROOT / "pyproject.toml"
    oldest = tomllib.loads(project.read_text(encoding="utf-8"))["project"]["requires-python"].removeprefix(">=")
    extras = [f"--extra={extra}" for extra in re.search(r"\[(.+?)\]", commands("Claude Code"))[1].split(",")]
    for python in (oldest, newest_python()):
        for platform in PLATFORMS:
            print(f"Python {python} on {platform}", flush=True)
            resolve = "pip", "compile", "--no-header", "--python-version", python, "--python-platform", platform
            chosen = uv(*resolve, "--no-progress", *extras, str(project))
            uv(*resolve, "--quiet", "--only-binary", ":all:", "-", given=chosen)


if __name__ == "__main__":
    print(newest_python()) if "--newest" in sys.argv else main()
