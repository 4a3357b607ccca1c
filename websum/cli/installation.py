"""The command by which a client can start this installation's server."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import sysconfig
from importlib import metadata, util
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

_NAME = "websum-mcp"
_EXTRAS = {"browser": "playwright", "rerank": "sentence_transformers"}  # Each is known by a module that it brings.
_UV_ENVIRONMENTS = re.compile(r"archive-v\d+")  # The folder of uv's cache in which `uvx` makes them.


def server_command(has_path: bool) -> list[str]:
    """`has_path` says that the client sees the shell's PATH."""
    if _UV_ENVIRONMENTS.fullmatch(Path(sys.prefix).resolve().parent.name):
        origin = json.loads(metadata.distribution(_NAME).read_text("direct_url.json") or "{}")
        extras = [extra for extra, module in _EXTRAS.items() if util.find_spec(module)]
        return [*_uvx(has_path), "--from", requirement(origin, extras), _NAME]
    if script := shutil.which(_NAME, path=sysconfig.get_path("scripts")):
        return [script]
    return [sys.executable, "-P", "-m", "websum", "serve"]  # -P: import nothing from a checkout.


def requirement(origin: dict[str, Any], extras: list[str]) -> str:
    """What to install again, without credentials. `origin` is a direct_url.json, and empty for a package index."""
    name = f"{_NAME}[{','.join(extras)}]" if extras else _NAME
    if not origin:
        return name
    parts = urlsplit(origin["url"])
    account = (
        f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    )  # As in git@, which is no secret.
    url = f"{parts.scheme}://{account}{parts.netloc.rpartition('@')[2]}{parts.path}"
    if checkout := origin.get("vcs_info"):
        revision = checkout.get("requested_revision")
        url = f"{checkout['vcs']}+{url}" + (f"@{revision}" if revision else "")
    if folder := origin.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return f"{name} @ {url}" if extras else url


def _uvx(has_path: bool) -> list[str]:
    if found := shutil.which("uvx"):
        return ["uvx" if has_path else found]
    return [os.environ["UV"], "tool", "run"] if "UV" in os.environ else ["uvx"]  # uv tells its children where it is.
