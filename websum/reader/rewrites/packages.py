"""A package's page from its registry's JSON: the facts of one release, then its README."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from websum.core.download import Download
from websum.core.errors import DownloadError
from websum.reader.rewrites.api import Get, built, get_json

_RECENT_RELEASES = 10
_FACT_CHARACTERS = 2000
_NO_README = ("", "UNKNOWN", "ERROR: No README data found!")  # What setuptools and npm put in its place.
_NPM_README_CHARACTERS = 64 * 1024  # The registry cuts it there.
_MARKDOWN_MARKS = re.compile(r"^(?:```|#{1,6} \S)", re.MULTILINE)
_RST_MARKS = re.compile(r"^\.\. [\w|_]|::\r?$|^(?:~{3,}|\^{3,})\r?$", re.MULTILINE)


async def read_python_package(get: Get, url: str, api_url: str) -> Download:
    answer = await get_json(get, api_url)
    info, files = answer["info"], answer.get("urls") or [{}]
    licence = info.get("license_expression") or (info.get("license") or "").strip().partition("\n")[0]
    # `releases` is deprecated, and absent when a version was asked for.
    dates = {version: found[0]["upload_time"] for version, found in answer.get("releases", {}).items() if found}
    facts = {
        "Released": files[0].get("upload_time", "")[:10],
        "Yanked": info.get("yanked") and (info.get("yanked_reason") or "yes"),
        "Author": info.get("author") or info.get("author_email"),
        "License": licence,
        "Requires Python": info.get("requires_python"),
        "Dependencies": _code_list(info.get("requires_dist") or ()),
        "Vulnerabilities": ", ".join(v["id"] for v in answer.get("vulnerabilities", ()) if not v.get("withdrawn")),
        "Recent releases": _recent(dates),
        "Homepage": info.get("home_page"),
    }
    facts |= {label: link for label, link in (info.get("project_urls") or {}).items() if not facts.get(label)}
    readme = _present(info.get("description"))
    facts["README"] = "" if readme else "none on PyPI"
    kind = _type_of(readme, info.get("description_content_type") or "")
    return _page(url, f"{info['name']} {info['version']}", info.get("summary"), facts, readme, kind)


async def read_node_package(get: Get, url: str, api_url: str, version: str | None) -> Download:
    try:
        package = await get_json(get, api_url)
    except DownloadError as error:
        if error.code != "too_large":
            raise
        # Thousands of releases can outgrow the download limit. One release is small, but comes without a README.
        release, package = await get_json(get, f"{api_url}/{version or 'latest'}"), {}
    else:
        release = package["versions"][package["dist-tags"].get(version or "latest", version)]
    times = package.get("time", {})
    is_latest = release["version"] == package.get("dist-tags", {}).get("latest")
    facts = {
        "Released": times.get(release["version"], "")[:10],
        "Deprecated": release.get("deprecated"),
        "Author": _field(release.get("author"), "name"),
        "License": _field(release.get("license"), "type"),
        "Engines": _ranges(release.get("engines")),
        "Dependencies": _ranges(release.get("dependencies")),
        "Peer dependencies": _ranges(release.get("peerDependencies")),
        "Recent releases": _recent({name: times[name] for name in package.get("versions", ()) if name in times}),
        "Homepage": release.get("homepage"),
        "Repository": _repository_page(_field(release.get("repository"), "url") or ""),
    }
    own_readme = _present(release.get("readme"))
    readme = own_readme or _present(package.get("readme"))
    remarks = (
        not readme and ("none in the registry" if package else "not read, as the package's history is too large"),
        readme and not (is_latest or own_readme) and "that of the newest release",
        len(readme) >= _NPM_README_CHARACTERS and "the registry may have cut it short",
    )
    facts["README"] = "; ".join(remark for remark in remarks if remark)
    if not readme and (elsewhere := facts["Repository"] or facts["Homepage"]):
        facts["README"] += f"; see {elsewhere}"
    return _page(url, f"{release['name']} {release['version']}", release.get("description"), facts, readme)


def _page(
    url: str, title: str, summary: str | None, facts: dict[str, Any], readme: str, kind: str = "text/markdown"
) -> Download:
    """Written in the README's own markup, so that it is passed on as its author wrote it."""
    title = _one_line(title)
    heading = f"# {title}" if kind == "text/markdown" else f"{title}\n{'=' * len(title)}"
    lines = (f"- {_one_line(name)}: {_one_line(value)}" for name, value in facts.items() if value)
    parts = (heading, _one_line(summary or ""), "\n".join(lines), readme)
    return built(url, "\n\n".join(filter(None, parts)), kind)


def _present(readme: str | None) -> str:
    return "" if readme is None or readme.strip() in _NO_README else readme


def _type_of(readme: str, declared: str) -> str:
    """Without a type it is meant to be reStructuredText, but is often Markdown."""
    kind = declared.partition(";")[0].strip().lower()
    if kind in ("text/markdown", "text/x-rst", "text/plain"):
        return "text/markdown" if kind == "text/markdown" else "text/x-rst"
    return "text/x-rst" if len(_RST_MARKS.findall(readme)) > len(_MARKDOWN_MARKS.findall(readme)) else "text/markdown"


def _repository_page(address: str) -> str:
    """package.json names what git clones, or only `user/repository` on GitHub."""
    if short := re.fullmatch(r"(?:(github|gitlab):)?([\w.-]+/[\w.-]+)", address):
        return f"https://{short[1] or 'github'}.com/{short[2]}"
    if clone := re.fullmatch(
        r"(?:git\+)?(?:(?:https?|git|ssh)://)?(?:[^@/]+@)?([\w.-]+)[:/](\D.*?)(?:\.git)?", address
    ):
        return f"https://{clone[1]}/{clone[2]}"
    return address


def _one_line(value: object) -> str:
    text = re.sub(r"\s+", " ", str(value)).strip()
    return text if len(text) <= _FACT_CHARACTERS else f"{text[:_FACT_CHARACTERS]}…"


def _recent(dates: dict[str, str]) -> str:
    newest = sorted(dates, key=dates.__getitem__, reverse=True)[:_RECENT_RELEASES]
    return ", ".join(f"{version} ({dates[version][:10]})" for version in newest)


def _field(value: Any, name: str) -> Any:
    """package.json allows either a string or an object in these places."""
    return value.get(name) if isinstance(value, dict) else value


def _ranges(ranges: Any) -> str:
    return _code_list(f"{name} {wanted}" for name, wanted in ranges.items()) if isinstance(ranges, dict) else ""


def _code_list(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in items)
