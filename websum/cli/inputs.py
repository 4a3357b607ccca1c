"""Files and stdin, which only the CLI reads."""

from __future__ import annotations

import os.path
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from websum.core.download import Download
from websum.core.errors import UsageError
from websum.reader.local_files import read_file, read_stream
from websum.settings import Settings
from websum.tools.fetch.arguments import split_targets

# What cannot be a bare host and path: ./page, ~/page, /page, C:\page, docs/page.html, page.html.
_LOOKS_LIKE_A_PATH = re.compile(
    r"[.~/\\](?!/\w+\.)|\.\.?[/\\]|[a-z]:[/\\]|(?!localhost)[\w -]+[/\\]"
    r"|[^/:?]+\.(?:x?html?|pdf|txt|jsonl?|[ct]sv|ipynb|xml|rss|ya?ml|toml|rst|log|docx?|xlsx?|pptx?|epub|png|jpe?g|gif|webp|gz)$"
    r"|(?:readme|changelog|contributing|license|notes|index)\.md$",  # Other names that end so may be Moldova's sites.
    re.I,
)
_FILE_URL = re.compile(r"file:(?://(?![a-z]:)[^/]*|//)?(?:/(?=[a-z]:))?([^?]*)", re.I)


def pages_to_fetch(typed: Sequence[str], settings: Settings) -> tuple[str, tuple[Download, ...], list[str]]:
    """The `url` argument, the local files among its targets, and the words that name no page."""
    targets: list[str] = []
    files, others = [], []
    for word in typed:
        if file := local_page(word, settings):
            files.append(file)
            targets.append(file.url)
        elif not targets or len(split_targets(f"{targets[-1]}\n{word}")) > len(split_targets(targets[-1])):
            targets.append(word)
        else:
            others.append(word)
    return "\n".join(targets), tuple(files), others


def local_page(target: str, settings: Settings) -> Download | None:
    """The file or stdin that `target` names, with any `#fragment` on its URL, or None when it is a URL or a ref."""
    target = target.strip()
    # Path.is_file would raise on a long URL.
    name, mark, fragment = (target, "", "") if os.path.isfile(target) else target.partition("#")  # noqa: PTH113
    if name == "-":
        download = _read_stdin(settings)
    elif address := _FILE_URL.match(name):
        download = read_file(Path(unquote(address[1]).replace("\0", "%00")), settings)
    elif os.path.isfile(name) or _LOOKS_LIKE_A_PATH.match(name):  # noqa: PTH113
        download = read_file(Path(name), settings)
    else:
        return None
    return replace(download, url=download.url + mark + fragment)


def text_argument(value: str, settings: Settings) -> str:
    """`value` itself, or the text of `@FILE`, or of stdin for `-`."""
    if value == "-":
        body = _read_stdin(settings).body
    elif value.startswith("@"):
        body = read_file(Path(value[1:]), settings).body
    else:
        return value
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("bad_file", f"{value} is not UTF-8 text.", "Save it as UTF-8.") from None


def _read_stdin(settings: Settings) -> Download:
    if sys.stdin is None:
        raise UsageError("bad_file", "Standard input is closed.", "Pipe the text in, or name a file.")
    return read_stream(sys.stdin.buffer, "stdin:", settings)
