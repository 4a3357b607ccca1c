"""A package's page from its registry's API: the facts of one release, then its README."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from websum.core.document import Document
from websum.core.download import Download
from websum.core.errors import DownloadError, UsageError
from websum.reader.rewrites.pages import HTML, MARKDOWN, PLAIN_TEXT, Readme, code_list, facts_page
from websum.reader.rewrites.session import RewriteSession, cause_of, unless_missing
from websum.reader.rewrites.versions import is_range, is_stable, newest_in
from websum.text.loose_json import dig

_RECENT_RELEASES = 10
_NO_README = ("", "UNKNOWN", "ERROR: No README data found!")  # setuptools and npm put these in its place.
_NPM_README_CHARACTERS = 64 * 1024  # npm's registry cuts a README at this length.
_NPM_ABBREVIATED = "application/vnd.npm.install-v1+json"  # It lists the versions in a fraction of the bytes.
_ONE_VERSION = re.compile(r"\d[\w.!+-]*(?<!\.x)")  # It matches one version, but no range.
_MARKDOWN_MARKS = re.compile(r"^(?:```|#{1,6} \S)", re.MULTILINE)
_RST_MARKS = re.compile(r"^\.\. [\w|_]|::\r?$|^(?:~{3,}|\^{3,})\r?$", re.MULTILINE)


class _Registry(NamedTuple):
    """A registry of packages, and the addresses of its pages."""

    name: str
    prefixes: tuple[str, ...]  # These may stand before the colon of a package's name.
    package_page: str
    release_page: str

    def page(self, name: str, version: str = "") -> str:
        return (self.release_page if version else self.package_page).format(name, quote(version, safe="*+!"))


_PYPI = _Registry("PyPI", ("pypi", "pip"), "https://pypi.org/project/{}/", "https://pypi.org/project/{}/{}/")
_NPM = _Registry("npm", ("npm",), "https://www.npmjs.com/package/{}", "https://www.npmjs.com/package/{}/v/{}")
_CRATES = _Registry(
    "crates.io", ("crate", "crates", "cargo"), "https://crates.io/crates/{}", "https://crates.io/crates/{}/{}"
)
_REGISTRIES = {prefix: registry for registry in (_PYPI, _NPM, _CRATES) for prefix in registry.prefixes}


# From a name to a page, and from a page to its docs

_PREFIX = re.compile(rf"({'|'.join(_REGISTRIES)}) ?: ?(?!\d+(?:/|$))", re.IGNORECASE)  # `npm:4873` is a host and port.
_NAME_AND_VERSION = re.compile(
    r"(?P<name>(?:@[\w.-]+/)?\w[\w.-]*+)/?(?:\[[\w ,.-]*\])?(?: ?[@/:] ?| = | )?(?P<version>[^;]*)(?:;.*)?", re.ASCII
)
_PACKAGE_PAGE = re.compile(r"https?://(?:www\.)?(?:pypi\.org/project|npmjs\.com/package|crates\.io/crates)/")
_TITLE = re.compile(r"(?:# )?\S+ (\d\S*)\n")
_FACT_LIST = re.compile(r"^(?:- .*\n?)+", re.MULTILINE)
_LINK_FACT = re.compile(r"^- ([^:\n]+): (https?://\S+)$", re.MULTILINE)
# Authors label their links freely. These are the labels that may lead to docs, best first.
_DOCS_LABELS = (
    r"api reference",
    r"doc(?:s|umentation)?\b.*",
    r"home ?(?:page)?|website",
    r"repo.*|source.*|code|github.*",
)


class PackageDocs(NamedTuple):
    """Where a package says that its docs are, and which release they should be for."""

    urls: tuple[str, ...]  # The best comes first: the docs, the home page, the repository.
    version: str
    is_pinned: bool  # Whether the caller asked for a version.


def package_page(typed: str) -> str | None:
    """Return the page that a name such as `npm:express@4` stands for, or None if `typed` is no such name."""
    text = " ".join(typed.split()).strip("\ufeff\"'`<")
    if not (prefix := _PREFIX.match(text)):
        return None
    registry = _REGISTRIES[prefix[1].lower()]
    rest, hash_sign, fragment = text[prefix.end() :].removesuffix(">").lstrip("/").partition("#")
    found = _NAME_AND_VERSION.fullmatch(rest)
    version = found["version"].strip("\"' ") if found else ""
    if version.lower() == "latest":
        version = ""
    is_tag = registry is _NPM and re.fullmatch(r"[\w.-]+", version)
    if (
        not found
        or (version and not is_tag and not is_range(version))
        or ("/" in found["name"] and registry is not _NPM)
    ):
        hint = "Write it as in pypi:django, pypi:django>=4.2,<5, npm:express@4 or crate:serde@1.0."
        raise UsageError("bad_url", "That is not a package's name with a version or a range.", hint)
    if registry is _PYPI:  # In PyPI's own URLs, 4.2 means 4.2.0 and not its series.
        version = re.sub(r"^v?(\d+(?:\.\d+)?)$", r"\1.*", version)
    version = re.sub(r"^(?:=+ ?v?|v)(?=\d[^ ,|]*$)", "", version)
    return registry.page(found["name"], version) + hash_sign + fragment


def declared_docs(document: Document) -> PackageDocs | None:
    """Return the docs that a package's page names.

    It reads the page's own list of facts, so a saved copy serves too.
    """
    if not _PACKAGE_PAGE.match(document.url):
        return None
    title, facts = _TITLE.match(document.markdown), _FACT_LIST.search(document.markdown)
    if not (title and facts):
        return None
    links = _LINK_FACT.findall(facts[0].replace("\\", ""))
    urls = (url for wanted in _DOCS_LABELS for label, url in links if re.fullmatch(wanted, label, re.IGNORECASE))
    is_pinned = unquote(document.url).rstrip("/").endswith(f"/{title[1]}")
    return PackageDocs(tuple(dict.fromkeys(url.removesuffix("#readme") for url in urls)), title[1], is_pinned)


# PyPI


async def read_python_package(session: RewriteSession, name: str, version: str | None) -> Download:
    """Read a release from PyPI: the newest, or the newest in the range `version`."""
    api, wanted, answer = f"https://pypi.org/pypi/{name}", unquote(version or ""), None
    if _ONE_VERSION.fullmatch(wanted):  # One release is a smaller answer than the list of all.
        with unless_missing():
            answer = dict(await session.get_json(f"{api}/{wanted}/json"))  # A null must not pass for a 404.
    dates = {}
    if answer is None:
        answer = await _package_json(session, f"{api}/json", _PYPI, name)
        files = {number: files for number, files in answer.get("releases", {}).items() if files}
        dates = {number: found[0]["upload_time"] for number, found in files.items()}
        if wanted:
            usable = [number for number in files if not files[number][0].get("yanked")]
            chosen = newest_in(wanted, usable, pads_with_zeros=True)
            if not chosen:
                raise _no_such_version(name, wanted, usable)
            if chosen != answer["info"]["version"]:
                answer = await session.get_json(f"{api}/{chosen}/json")
    info = answer["info"]
    if wanted:
        session.url = _PYPI.page(name, info["version"])
    readme = _real_readme(info.get("description"))
    facts = {
        "Released": (answer.get("urls") or [{}])[0].get("upload_time", "")[:10],
        "Yanked": info.get("yanked") and (info.get("yanked_reason") or "yes"),
        "Author": info.get("author") or info.get("author_email"),
        "License": info.get("license_expression") or (info.get("license") or "").strip().partition("\n")[0],
        "Requires Python": info.get("requires_python"),
        "Dependencies": code_list(info.get("requires_dist") or ()),
        "Vulnerabilities": ", ".join(v["id"] for v in answer.get("vulnerabilities", ()) if not v.get("withdrawn")),
        "Recent releases": _recent_releases(dates),
        "Homepage": info.get("home_page"),
    }
    facts |= {label: link for label, link in (info.get("project_urls") or {}).items() if not facts.get(label)}
    facts["README"] = "" if readme else "none on PyPI"
    content_type = _markup_of(readme, info.get("description_content_type") or "")
    title = f"{info['name']} {info['version']}"
    return facts_page(session.url, title, info.get("summary"), facts, Readme(readme, content_type))


def _markup_of(readme: str, declared: str) -> str:
    """Return a README's markup. Without a declared type it should be reStructuredText, but is often Markdown."""
    declared = declared.partition(";")[0].strip().lower()
    if declared in (MARKDOWN, "text/x-rst", "text/plain"):
        return MARKDOWN if declared == MARKDOWN else PLAIN_TEXT
    return PLAIN_TEXT if len(_RST_MARKS.findall(readme)) > len(_MARKDOWN_MARKS.findall(readme)) else MARKDOWN


# npm


async def read_node_package(session: RewriteSession, name: str, version: str | None) -> Download:
    """Read a release from npm. `version` may be a tag, a number or a range."""
    name, wanted = unquote(name), unquote(version or "latest")
    api = f"https://registry.npmjs.org/{name.replace('/', '%2F')}"
    try:
        package = await _package_json(session, api, _NPM, name)
        if "unpublished" in package.get("time", {}):
            raise _no_such_package(_NPM, name)
        release = package["versions"][_node_version(package, name, wanted)]
    except DownloadError as error:
        if error.code != "too_large":
            raise
        # Thousands of releases can outgrow the download limit. One release is small, but comes without a README.
        session.shortfalls.append(f"The README could not be read. {cause_of(error)}")
        package, release = {}, None
        with unless_missing():
            release = await session.get_json(f"{api}/{quote(wanted)}")
        if not release:  # The registry resolves tags, but not ranges.
            number = _node_version(await session.get_json(api, _NPM_ABBREVIATED), name, wanted)
            release = await session.get_json(f"{api}/{number}")
    if version:
        session.url = _NPM.page(name, release["version"])
    times = package.get("time", {})
    facts = {
        "Released": times.get(release["version"], "")[:10],
        "Deprecated": release.get("deprecated"),
        "Author": _field(release.get("author"), "name"),
        "License": _field(release.get("license"), "type"),
        "Engines": _ranges(release.get("engines")),
        "Dependencies": _ranges(release.get("dependencies")),
        "Peer dependencies": _ranges(release.get("peerDependencies")),
        "Recent releases": _recent_releases(
            {number: times[number] for number in package.get("versions", ()) if number in times}
        ),
        "Homepage": release.get("homepage"),
        "Repository": _repository_page(_field(release.get("repository"), "url") or ""),
    }
    own_readme = _real_readme(release.get("readme"))
    readme = own_readme or _real_readme(package.get("readme"))
    is_latest = release["version"] == dig(package, "dist-tags", "latest")
    elsewhere = facts["Repository"] or facts["Homepage"]
    remarks = (
        package and not readme and "none in the registry",
        readme and not (is_latest or own_readme) and "that of the newest release",
        len(readme) >= _NPM_README_CHARACTERS and "the registry may have cut it short",
        not readme and elsewhere and f"see {elsewhere}",
    )
    facts["README"] = "; ".join(remark for remark in remarks if remark)
    title = f"{release['name']} {release['version']}"
    return facts_page(session.url, title, release.get("description"), facts, Readme(readme))


def _node_version(package: dict[str, Any], name: str, wanted: str) -> str:
    """Return the version that a tag, number or range means. As npm does, it prefers the one tagged `latest`."""
    versions, tags = list(package["versions"]), package["dist-tags"]
    chosen = wanted if wanted in versions else tags.get(wanted)
    chosen = chosen or newest_in(wanted, [tags.get("latest", "")]) or newest_in(wanted, versions)
    if not chosen:
        raise _no_such_version(name, wanted, versions)
    return str(chosen)


def _repository_page(address: str) -> str:
    """package.json names what git clones, or only `user/repository` on GitHub."""
    if short := re.fullmatch(r"(?:(github|gitlab):)?([\w.-]+/[\w.-]+)", address):
        return f"https://{short[1] or 'github'}.com/{short[2]}"
    clone = re.fullmatch(r"(?:git\+)?(?:(?:https?|git|ssh)://)?(?:[^@/]+@)?([\w.-]+)[:/](\D.*?)(?:\.git)?", address)
    return f"https://{clone[1]}/{clone[2]}" if clone else address


def _field(value: Any, name: str) -> Any:
    """package.json allows either a string or an object in these places."""
    return value.get(name) if isinstance(value, dict) else value


def _ranges(ranges: Any) -> str:
    return code_list(f"{name} {wanted}" for name, wanted in ranges.items()) if isinstance(ranges, dict) else ""


# crates.io


async def read_crate(session: RewriteSession, name: str, version: str | None) -> Download:
    """Read a release from crates.io: the newest, or the newest in the range `version`."""
    answer = await _package_json(session, f"https://crates.io/api/v1/crates/{name}", _CRATES, name)
    crate, name = answer["crate"], answer["crate"]["name"]  # The registry takes `-` for `_`, and any letter case.
    releases = {release["num"]: release for release in answer["versions"]}
    usable = [number for number, release in releases.items() if not release["yanked"]]
    wanted = unquote(version or "*")
    if not (number := wanted if wanted in releases else newest_in(wanted, usable or releases)):
        raise _no_such_version(name, wanted, usable)
    release, readme = releases[number], ""
    session.url = _CRATES.page(name, number if version else "")
    with session.optional("The README"), unless_missing(403):  # The file store answers 403 for a file that it lacks.
        found = await session.get(f"https://crates.io/api/v1/crates/{name}/{number}/readme", "text/html")
        readme = found.body.decode(errors="replace")
    facts = {
        "Released": release["created_at"][:10],
        "Yanked": release["yanked"] and (release.get("yank_message") or "yes"),
        "License": release.get("license"),
        "Requires Rust": release.get("rust_version"),
        "Features": code_list(feature for feature in release.get("features") or () if feature != "default"),
        "Default features": code_list(dig(release, "features", "default") or ()),
        "Recent releases": _recent_releases({number: releases[number]["created_at"] for number in usable}),
        "API reference": f"https://docs.rs/{name}/{number}/",
        "Documentation": "//docs.rs/" not in (crate.get("documentation") or "") and crate.get("documentation"),
        "Homepage": crate.get("homepage"),
        "Repository": crate.get("repository"),
        "README": "" if readme or session.shortfalls else "none on crates.io",
    }
    return facts_page(session.url, f"{name} {number}", crate.get("description"), facts, Readme(readme, HTML))


# What the registries share


async def _package_json(session: RewriteSession, url: str, registry: _Registry, name: str) -> Any:
    with unless_missing():
        return await session.get_json(url)
    raise _no_such_package(registry, name)


def _no_such_package(registry: _Registry, name: str) -> DownloadError:
    message = f"{registry.name} has no public package named {name}."
    return DownloadError("no_such_package", message, "Check its spelling, and do not install it.", http_status=404)


def _no_such_version(name: str, wanted: str, versions: Iterable[str]) -> DownloadError:
    """Return an error that names the newest release of each recent major version.

    Only digits reach its hint, which is not fenced.
    """
    stable = [version for version in versions if is_stable(version) and "+" not in version]
    majors = sorted({int(version.partition(".")[0]) for version in stable}, reverse=True)[:5]
    newest = ", ".join(str(newest_in(str(major), stable)) for major in majors)
    hint = f"Its major versions end at {newest}. Ask for one of those." if newest else "Leave out the version."
    return DownloadError("no_such_version", f"{name} has no release that matches {wanted[:60]}.", hint, http_status=404)


def _real_readme(readme: str | None) -> str:
    return "" if readme is None or readme.strip() in _NO_README else readme


def _recent_releases(dates: dict[str, str]) -> str:
    newest = sorted(dates, key=dates.__getitem__, reverse=True)[:_RECENT_RELEASES]
    return ", ".join(f"{version} ({dates[version][:10]})" for version in newest)
