"""The kinds of index that sites publish, a row of `KINDS` each, and how each is read into entries.

A page is read as an index too: its links are entries, and its markup tells which other indexes the site has.
"""

from __future__ import annotations

import codecs
import html
import io
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice
from typing import Any, NamedTuple
from urllib.parse import urljoin

from lxml import etree

from websum.core.download import Download
from websum.net.compression import GZIP_MAGIC, unpack
from websum.runtime.deadline import checkpoint
from websum.text.links import inline_links
from websum.text.phrases import PlainText

MAX_ENTRIES = 50_000  # One file gives at most this many entries, which is the sitemap protocol's own limit.
MAX_UNPACKED_BYTES = 50 << 20  # The sitemap protocol sets this limit too.
_LONGEST_LINE = 20_000
_LONGEST_NAME = 200
_LONGEST_ABOUT = 300  # A link is also found by this many characters of the text around it.
_MOST_TEXT_PIECES = 60  # Only so many of an element's text nodes are read, since it may hold a whole nested list.
_MOST_LINKS_IN_ITEM = 12  # An item with more is a menu, whose text says nothing about any one link.


class IndexEntry(NamedTuple):
    """One line of an index: a name, and where it leads."""

    page: str
    fragment: str = ""
    name: str = ""
    about: str = ""  # Further words that it is found by.

    @property
    def url(self) -> str:
        return f"{self.page}#{self.fragment}" if 0 < len(self.fragment) <= _LONGEST_NAME else self.page


class IndexLink(NamedTuple):
    """Where a further index of the site may be."""

    kind: IndexKind
    url: str
    letter: str = ""  # In an index that is split by letter, its names begin with this one.


@dataclass(eq=False)
class IndexFile:
    """What one file says about the site's pages."""

    entries: list[IndexEntry] = field(default_factory=list)
    further: list[IndexLink] = field(default_factory=list)
    # Sphinx's table of every word: for each stem, the places in `entries` of the pages that have it.
    pages_by_stem: dict[str, int | list[int]] = field(default_factory=dict)
    stems_by_page: Counter[int] = field(default_factory=Counter)
    is_cut: bool = False  # It is too large or broken off, so only its start was read.


@dataclass(frozen=True, eq=False)
class IndexKind:
    """One kind of index: how a page shows that the site has it, and how it is read."""

    name: str  # Replies call the kind by this name.
    turn: int  # Kinds with a lower turn are tried first. A later turn is spared once an earlier one leads somewhere.
    read: Callable[[Download], IndexFile]
    sign: str = ""  # A pattern in a page's markup, whose first group is the way to the manual's root.
    paths: tuple[str, ...] = ()  # The files are at these paths. `{}` stands for each of the sign's groups in turn.
    label: str = ""  # A kind without a sign is known by a link whose label has this pattern.
    file_name: str = ""  # It is also known by a link to a file whose name has this pattern.
    has_all_text: bool = False  # It has every word of every page, so no other index can add to it.


def read_index(kind: IndexKind, file: Download) -> IndexFile:
    """Read a file as its kind. One that is something else, such as a page served under its name, has no entries."""
    try:
        found = kind.read(file)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, etree.LxmlError):
        return IndexFile()
    found.is_cut |= len(found.entries) > MAX_ENTRIES
    pages: dict[str, str] = {}  # Thousands of entries share a few hundred pages, and joining URLs is slow.
    for entry in found.entries[:MAX_ENTRIES]:
        if entry.page not in pages:
            checkpoint()
            pages[entry.page] = _absolute(file.url, entry.page)
    found.entries = [IndexEntry(pages[page], *rest) for page, *rest in found.entries[:MAX_ENTRIES]]
    found.further = [link._replace(url=_absolute(file.url, link.url)) for link in found.further]
    return found


def _absolute(base: str, link: str) -> str:
    try:
        return link if link.startswith(("https://", "http://")) else urljoin(base, link)
    except ValueError:
        return ""


def _entry(target: str, name: str = "", about: str = "") -> IndexEntry:
    """Make an entry for a link. It raises AttributeError if a file's JSON holds something other than text."""
    page, _, fragment = target.strip().partition("#")
    return IndexEntry(page, fragment.replace(" ", "%20"), name.strip()[:_LONGEST_NAME], about.strip())


# Pages


_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_ITEMS = frozenset({"li", "dt", "dd", "tr", "p", *_HEADINGS})
_BASE = re.compile(rb"""<base\s[^<>]{0,200}?href=["']?([^"'<>\s]+)""", re.IGNORECASE)


def _read_page(file: Download) -> IndexFile:
    """Read the links of a page in HTML or Markdown, and note those that lead to further indexes."""
    is_html = file.body.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<") and "markdown" not in file.content_type
    if not (is_html or "html" in file.content_type):
        found = IndexFile(list(_markdown_entries(file.body.decode("utf-8-sig", errors="replace"))))
    else:
        found = IndexFile(list(_html_entries(file)), list(_generators_files(file.body)))
    for entry in found.entries:
        if entry.page and len(entry.name) == 1 and entry.name.isalpha():
            found.further.append(IndexLink(LINKED_INDEX, entry.page, entry.name.lower()))
        elif entry.page and (kind := _kind_linked_by(entry)):
            found.further.append(IndexLink(kind, entry.page))
    return found


def _generators_files(markup: bytes) -> Iterator[IndexLink]:
    for kind in KINDS:
        if kind.sign and (sign := re.search(kind.sign.encode(), markup)):
            groups = [group.decode(errors="replace") for group in sign.groups()]
            yield from (IndexLink(kind, path.format(*groups)) for path in kind.paths)


def _kind_linked_by(entry: IndexEntry) -> IndexKind | None:
    label, file_name = entry.name.lower(), entry.page.rstrip("/").rpartition("/")[2].partition(".")[0].lower()
    for kind in _LINKED_KINDS:
        if re.fullmatch(kind.label, label) or (kind.file_name and re.fullmatch(kind.file_name, file_name)):
            return kind
    return None


def _html_entries(file: Download) -> Iterator[IndexEntry]:
    """Each link, under its label and with the words of the list item, row or paragraph that it stands in."""
    declares_charset = b"charset" in file.body[:2048].lower() and "utf-8" not in file.content_type.lower()
    root = etree.fromstring(file.body, etree.HTMLParser(encoding=None if declares_charset else "utf-8"))
    base = urljoin(file.url, found[1].decode(errors="replace")) if (found := _BASE.search(file.body, 0, 9000)) else ""
    links_by_item: dict[etree._Element, list[etree._Element]] = {}
    heading, headings = root, {}  # The last heading so far, and the one above each paragraph that has links.
    for link in root.iter("a", "area", "frame", "link", *_HEADINGS):
        checkpoint()
        if link.tag in _HEADINGS:
            heading = link
            continue
        relation = link.get("rel", "")
        # Rails and htmx mark a link that acts with a method, and sites mark those not meant for robots as nofollow.
        if "nofollow" in relation or link.get("data-method") or link.get("data-turbo-method"):
            continue
        if link.tag != "link" or relation in ("index", "contents"):
            item = next((parent for parent in islice(link.iterancestors(), 4) if parent.tag in _ITEMS), link)
            links_by_item.setdefault(item, []).append(link)
            if item.tag == "p" and heading is not root:
                headings[item] = heading
    for item, links in links_by_item.items():
        checkpoint()
        is_described = item is not links[0] and len(links) <= _MOST_LINKS_IN_ITEM
        # A sentence such as "See the chapter on timers" is about whatever its heading names.
        above = is_described and (_term_above(item) or (_text_of(headings[item]) if item in headings else ""))
        about = f"{above} {_text_of(item)} {_description_after(item)}" if is_described else ""
        # A printed index reads "work_mem, Memory": its term comes first, and its links bear the titles of sections.
        opening = (item.text or "").strip()
        term = opening.strip(" ,") if is_described and opening.endswith(",") else ""
        pages = set()
        for link in links:
            target = link.get("href") or link.get("src") or ""
            page = target.partition("#")[0]
            if target and not (is_described and page in pages):
                pages.add(page)
                label = link.get("rel", "") if link.tag == "link" else _text_of(link) or link.get("title", "")
                yield _entry(_absolute(base, target) if base else target, term or label, about)


def _text_of(element: etree._Element) -> str:
    return " ".join("".join(map(str, islice(element.itertext(), _MOST_TEXT_PIECES)))[: 2 * _LONGEST_ABOUT].split())[
        :_LONGEST_ABOUT
    ]


def _term_above(item: etree._Element) -> str:
    """The first words of the item that a nested list belongs to."""
    outer = next(item.iterancestors("li", "dd"), None)
    outer = outer.getprevious() if outer is not None and outer.tag == "dd" else outer
    if outer is None or not isinstance(outer.tag, str):
        return ""
    return next(filter(str.strip, map(str, islice(outer.itertext(), _MOST_TEXT_PIECES))), "")[:_LONGEST_NAME]


def _description_after(item: etree._Element) -> str:
    """A term's definition, or the row without links that follows a row."""
    following = item.getnext()
    if following is None or (item.tag, following.tag) not in (("dt", "dd"), ("tr", "tr")):
        return ""
    has_entries = following.find("dl" if item.tag == "dt" else ".//a") is not None
    return "" if has_entries else _text_of(following)


def _markdown_entries(markdown: str) -> Iterator[IndexEntry]:
    """Each link, under its label and with the words of its line and of the heading above, as llms.txt has them."""
    heading = ""
    for line in markdown.splitlines():
        checkpoint()
        line = line[:_LONGEST_LINE]
        heading = line.lstrip("# ")[:_LONGEST_NAME] if line.startswith("##") else heading
        links = [link for link in inline_links(line) if line[link.start] != "!"]
        about = PlainText(line[: 4 * _LONGEST_ABOUT]).text if 0 < len(links) <= _MOST_LINKS_IN_ITEM else ""
        for link in links:
            label = PlainText(line[link.label_start : link.label_end]).text
            yield _entry(link.target, label, f"{heading} {about[:_LONGEST_ABOUT]}")


def _read_llms_txt(file: Download) -> IndexFile:
    text = file.body.decode("utf-8-sig", errors="replace")
    return IndexFile([] if text.lstrip().startswith("<") else list(_markdown_entries(text)))


# The search data of documentation generators


_BARE_KEY = re.compile(r'"(?:[^"\\]|\\.)*+"|(?<=[{,])(\w++):')
_TAG = re.compile(r"<[^<>]*>")
# Name, domain:role, priority, place and title. A name may hold spaces.
_INVENTORY_LINE = re.compile(r"(?m)^(.{1,300}?) \S{1,40}:(\S{1,40}) -?\d+ (\S{0,500}) (.*)")
_DOXYGEN_LETTERS = re.compile(r'indexSectionsWithContent\s*=\s*\{\s*0: "([^"\n]*)"')
_DOXYGEN_PLACE = re.compile(r"\['[^'\n]*',\['([^'\n]*)'|\['([^'\n]*)',[01],'([^'\n]*)'\]")


def _json_in_script(file: Download) -> Any:
    """The value that a script hands to its page, as in `Search.setIndex({...})` or `JSON.parse('{...}')`."""
    text = file.body.decode("utf-8-sig", errors="replace")
    if (quoted := text.find("JSON.parse('", 0, 200)) >= 0:
        text = re.sub(r"\\([\\'\n])", r"\1", text[quoted:])
    text = text[re.match(r"[^\[{]*", text).end() :]  # type: ignore[union-attr]  # The pattern matches any text.
    if text[1:2].isalpha():  # Before version 5, Sphinx left the quotes off its keys.
        text = _BARE_KEY.sub(lambda found: f'"{found[1]}":' if found[1] else found[0], text)
    return json.JSONDecoder().raw_decode(text)[0]


def _read_sphinx(file: Download, page_of: Callable[[str], str] = "{}.html".format) -> IndexFile:
    """Sphinx's `searchindex.js`: titles, objects, index terms, and the stem of every word of every page."""
    data = _json_in_script(file)
    pages = list(map(page_of, data["docnames"]))
    entries = [_entry(page, _without_tags(title)) for page, title in zip(pages, data["titles"], strict=True)]
    for prefix, members in data.get("objects", {}).items():
        checkpoint()
        rows = [[*row, name] for name, row in members.items()] if isinstance(members, dict) else members
        for number, kind, _, anchor, name in rows:
            full_name = f"{prefix}.{name}" if prefix else name
            anchor = f"{data['objnames'][str(kind)][1]}-{full_name}" if anchor == "-" else anchor or full_name
            entries.append(_entry(f"{pages[number]}#{anchor}", full_name))
    for title, places in data.get("alltitles", {}).items():
        entries += [_entry(f"{pages[place[0]]}#{place[1]}", title) for place in places if place[1]]
    for term, places in data.get("indexentries", {}).items():
        # The other index terms repeat the objects.
        entries += [_entry(pages[place[0]], term) for place in places if str(place[1]).startswith(("index-", "term-"))]
    stems = data["terms"]
    for stem, numbers in data.get("titleterms", {}).items():  # A word of a title is listed only here.
        stems[stem] = [*as_list(stems.get(stem, [])), *as_list(numbers)]
    sizes = Counter(chain.from_iterable(map(as_list, stems.values())))
    if not sizes.keys() <= set(range(len(pages))):
        raise ValueError("A word is on a page that is not listed.")
    return IndexFile(entries, pages_by_stem=stems, stems_by_page=sizes)


def _read_sphinx_folders(file: Download) -> IndexFile:
    return _read_sphinx(file, lambda name: "./" + re.sub(r"(?:^|(?<=/))index/$", "", f"{name}/"))


def as_list(numbers: int | list[int]) -> list[int]:
    """Sphinx writes a list of one page as a bare number."""
    return [numbers] if isinstance(numbers, int) else numbers


def _read_inventory(file: Download) -> IndexFile:
    """Sphinx's `objects.inv`, which sites with a search of their own still publish."""
    found = IndexFile()
    if file.body.startswith(b"# Sphinx inventory version 2"):
        text = unpack(file.body.split(b"\n", 4)[-1], MAX_UNPACKED_BYTES).data.decode(errors="replace")
        for line in islice(_INVENTORY_LINE.finditer(text), MAX_ENTRIES + 1):
            name, role, place, title = line.groups()
            place = "./" + (place[:-1] + name if place.endswith("$") else place)
            is_titled = role in ("doc", "label") and title != "-"  # Their names are the authors' own shorthand.
            found.entries.append(_entry(place, title, name) if is_titled else _entry(place, name))
    return found


def _read_mkdocs(file: Download) -> IndexFile:
    sections = json.loads(file.body)["docs"]
    return IndexFile(
        [
            _entry("../" + section["location"], *(_without_tags(section.get(part) or "") for part in ("title", "text")))
            for section in sections
        ]
    )


def _read_mdbook(file: Download) -> IndexFile:
    data = _json_in_script(file)
    sections = data["index"]["documentStore"]["docs"].items()
    return IndexFile([_entry(data["doc_urls"][int(number)], text["title"], text["body"]) for number, text in sections])


def _read_javadoc(file: Download) -> IndexFile:
    """Javadoc's lists of types and members. A row has its module `m`, package `p`, class `c` and label `l`."""
    found = IndexFile()
    for row in _json_in_script(file):
        if "p" in row:
            folder = "/".join(filter(None, (row.get("m"), row["p"].replace(".", "/"))))
            if "c" in row:
                target = f"{folder}/{row['c']}.html#{row.get('u') or row.get('url') or row['l']}"
                found.entries.append(_entry(target, f"{row['c']}.{row['l'].partition('(')[0]}"))
            else:
                found.entries.append(_entry(f"{folder}/{row['l']}.html", row["l"]))
    return found


def _read_doxygen(file: Download) -> IndexFile:
    """Doxygen's `searchdata.js` names a file for each letter, and those have the names."""
    text, found, name = file.body.decode(errors="replace"), IndexFile(), ""
    if letters := _DOXYGEN_LETTERS.search(text):
        found.further = [IndexLink(DOXYGEN, f"all_{place:x}.js", letter) for place, letter in enumerate(letters[1])]
    for place in _DOXYGEN_PLACE.finditer(text):
        if place[1] is not None:
            name = html.unescape(place[1])
        else:
            owner = html.unescape(place[3]).partition("(")[0].removesuffix(f"::{name}")
            found.entries.append(_entry(place[2], f"{owner}::{name}" if owner not in ("", name) else name))
    return found


# These are rustdoc's names for its kinds of item, in the order of their numbers. Rust 1.76 changed the order.
_RUST_ITEMS = (
    "keyword primitive mod externcrate import struct enum fn type static trait impl tymethod method structfield "
    "variant macro associatedtype constant associatedconstant union foreigntype existential attr derive traitalias"
)
_OLDER_RUST_ITEMS = (
    "mod externcrate import struct enum fn type static trait impl tymethod method structfield variant macro primitive "
    "associatedtype constant associatedconstant union foreigntype keyword existential attr derive traitalias"
)
_MOST_RUST_NAMESAKES = 40  # A method that more types have, such as `fmt` or `into`, tells none from another.


def _read_rustdoc(file: Download) -> IndexFile:
    """rustdoc's `search-index.js`, as Rust 1.52 to 1.90 write it. For each crate it has lists with a place per item.

    These are the items' kinds `t`, names `n`, modules `q`, descriptions `d`, and owners `i` among the types `p`. An
    empty name or module repeats the one before.
    """
    crates, found = _json_in_script(file), IndexFile()
    kinds = (_OLDER_RUST_ITEMS if isinstance(crates, dict) else _RUST_ITEMS).split()
    for crate in reversed(dict(crates).values()):  # `std` comes last, and must not be lost to the limit on entries.
        checkpoint()
        modules = dict(crate["q"] if isinstance(crate["t"], str) else enumerate(crate["q"]))
        owners = _rust_numbers(crate["i"]) if isinstance(crate["i"], str) else crate["i"]
        names: list[str] = list(accumulate(crate["n"], lambda before, name: name or before))
        uses, module = Counter(names), ""
        for place, (name, number, owner) in enumerate(zip(names, crate["t"], owners, strict=True)):
            module = modules.get(place) or module
            folder, kind = module.replace("::", "/"), kinds[ord(number) - 65 if isinstance(number, str) else number]
            about = _without_tags(crate["d"][place]) if "d" in crate else ""
            if not owner:
                page = f"{name}/index" if kind == "mod" else f"{kind}.{name}"
                found.entries += [_entry(f"{folder}/{page}.html", f"{module}::{name}", about)] * (kind != "import")
            elif uses[name] <= _MOST_RUST_NAMESAKES:
                owner_kind, owner_name = crate["p"][owner - 1][:2]
                target = f"{folder}/{kinds[owner_kind]}.{owner_name}.html#{kind}.{name}"
                found.entries.append(_entry(target, f"{owner_name}::{name}", about))
    return found


def _rust_numbers(packed: str) -> Iterator[int]:
    """Each number is twice its value in hexadecimal, a letter a digit. The digits 0 to ? repeat a recent one."""
    recent: deque[int] = deque(maxlen=16)
    for letters in re.findall(r"[0-?]|[@-O]*[`-o]", packed):
        if letters == "`":
            yield 0
        elif letters < "@":
            yield recent[ord(letters) - ord("0")]
        else:
            recent.appendleft(int("".join(f"{ord(letter) & 15:x}" for letter in letters), 16) // 2)
            yield recent[0]


def _without_tags(text: str) -> str:
    return html.unescape(_TAG.sub(" ", text))


# Sitemaps


_SITEMAP_ITEMS = ("{*}url", "{*}sitemap", "{*}item", "{*}entry")
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[[^<]*+)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")


def _read_sitemap(file: Download) -> IndexFile:
    """Any form that sitemaps.org allows: a URL set, an index of sitemaps, a feed or a plain list, gzipped or not."""
    found, body = IndexFile(), file.body
    if body.startswith(GZIP_MAGIC):
        body, problem = unpack(body, MAX_UNPACKED_BYTES)
        if problem:  # Half a URL would pass for a whole one.
            body, found.is_cut = body[: max(body.rfind(b">"), body.rfind(b"\n")) + 1], True
    body = body.removeprefix(codecs.BOM_UTF8).lstrip()
    if not body.startswith((b"<", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        lines = (line.strip().decode(errors="replace") for line in io.BytesIO(body))
        urls = (line for line in lines if re.fullmatch(r"https?://\S+", line))
        found.entries = list(map(_entry, islice(urls, MAX_ENTRIES + 1)))
        return found
    # Sites often forget to escape `&`, and the parser's recovery would drop part of the URL without a word.
    if body.startswith(b"<"):
        body = _BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", body)
    items = etree.iterparse(io.BytesIO(body), tag=_SITEMAP_ITEMS, recover=True, resolve_entities=False, no_network=True)
    with suppress(etree.XMLSyntaxError):
        for _, item in islice(items, MAX_ENTRIES + 1):
            if (location := _location_of(item)) and item.tag.rpartition("}")[2] == "sitemap":
                found.further.append(IndexLink(SITEMAP, location))
            elif location:
                found.entries.append(_entry(location))
            item.clear()
            while item.getprevious() is not None and item.getparent() is not None:
                del item.getparent()[0]
    return found


def _location_of(item: etree._Element) -> str:
    namespace = item.tag[: item.tag.rfind("}") + 1]  # Other namespaces hold images, videos and translations.
    for child in item.iterchildren(f"{namespace}loc", f"{namespace}link"):
        if child.get("rel", "alternate") == "alternate" and (text := (child.get("href") or child.text or "").strip()):
            return str(text)
    return ""


# The table


_ROOT = r"""([^"'<>\s]{0,300}?)"""
_TO_ROOT = r"""(?:href|src|action)=["']?""" + _ROOT
OWN_INDEX = "its index"

PAGE = IndexKind("the start page", 0, _read_page)
DOXYGEN = IndexKind(OWN_INDEX, 0, _read_doxygen, _TO_ROOT + r"search/searchdata\.js", ("{}search/searchdata.js",))
LINKED_INDEX = IndexKind(
    OWN_INDEX,
    1,
    _read_page,
    label=r"(?:[\w-]+ ){0,2}index|index of (?:\w+ ?){1,3}|a[-–]z|all (?:[\w.]+ ){0,3}\w+s"
    r"|(?:\w+ )?directives|(?:(?:complete |full )?table of )?contents|site ?map|stichwortverzeichnis"
    r"|inhaltsverzeichnis|[ií]ndice|table des matières|索引|目录|目次",
    file_name=r"genindex|bookindex|index-all|keyword_index|quickreference|toc",
)
# Such a page lists little itself, but leads to the manual and its indexes.
GATEWAY = IndexKind(
    OWN_INDEX,
    2,
    _read_page,
    label=r"home|(?:read the |api |user |reference )?(?:documentation|docs|manual|reference|guides?)",
)
# Its questions are in the words that people ask in, which no other index has.
FAQ = IndexKind(OWN_INDEX, 2, _read_page, label=r"(?:\w+ )?(?:faqs?|frequently asked questions)")
LLMS_TXT = IndexKind("llms.txt", 2, _read_llms_txt)
SITEMAP = IndexKind("sitemaps", 3, _read_sitemap)

# Where two rows name the same file, the first counts.
KINDS = (
    # Sphinx writes its pages as name/ or as name.html. Its search index does not say which, but its links do.
    IndexKind(OWN_INDEX, 0, _read_sphinx_folders, _TO_ROOT + 'genindex/"', ("{}searchindex.js",), has_all_text=True),
    IndexKind(OWN_INDEX, 0, _read_sphinx, _TO_ROOT + "_static/", ("{}searchindex.js",), has_all_text=True),
    IndexKind(OWN_INDEX, 1, _read_inventory, _TO_ROOT + '(?:_static/|genindex/")', ("{}objects.inv",)),
    IndexKind(
        OWN_INDEX,
        0,
        _read_mkdocs,
        _TO_ROOT + r"(?:search/main|assets/javascripts/bundle)\.",
        ("{}search/search_index.json",),
        has_all_text=True,
    ),
    # Newer releases of mdBook name the index in the page, since its name may hold a hash.
    IndexKind(OWN_INDEX, 0, _read_mdbook, f'path_to_searchindex_js = "{_ROOT}"', ("{}",), has_all_text=True),
    IndexKind(OWN_INDEX, 1, _read_mdbook, f'path_to_root = "{_ROOT}"', ("{}searchindex.js",), has_all_text=True),
    IndexKind(
        OWN_INDEX, 0, _read_javadoc, f'pathtoroot = "{_ROOT}"', ("{}type-search-index.js", "{}member-search-index.js")
    ),
    # rustdoc's list of all items is small, and lacks methods. Its search data has them, until Rust 1.91 made it binary.
    IndexKind(
        OWN_INDEX, 0, _read_page, rf'data-root-path="{_ROOT}"[^<>]*? data-current-crate="(\w+)"', ("{}{}/all.html",)
    ),
    IndexKind(
        OWN_INDEX,
        1,
        _read_rustdoc,
        rf'data-root-path="{_ROOT}"[^<>]*? data-resource-suffix="([\w.-]*)"(?![^<>]*stringdex)',
        ("{}search-index{}.js",),
    ),
    DOXYGEN,
    # Doxygen's menus are drawn by scripts, so its pages do not link to these lists.
    IndexKind(
        OWN_INDEX, 1, _read_page, _TO_ROOT + r"doxygen\.css", ("{0}annotated.html", "{0}pages.html", "{0}modules.html")
    ),
    LINKED_INDEX,
    GATEWAY,
    FAQ,
    LLMS_TXT,
    SITEMAP,
)
_LINKED_KINDS = [kind for kind in KINDS if kind.label]
