"""Examines a page that shows little, to tell one that is merely short from a shell.

A shell waits for scripts to draw its content, or only points to it: by a redirect, a frame or a link to another form.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from websum.convert.html.api_viewers import QUOTED_URL, description_urls
from websum.convert.html.content.choice import find_menus
from websum.convert.html.dom import Dom, Node, ancestors, size_of, words_of
from websum.convert.html.links import Resolver
from websum.core.document import Lead

MAX_LEADS = 5

# These are bytes of text. The less a page shows, the weaker the sign that is believed.
_TITLE_SIZE = 60  # A title, or a site's name and motto, is no longer than this.
_ONE_SIGN_SIZE = 200  # One sign is enough to call a page of this size unrendered.
NOTICE_SIZE = 400  # A page of this size may only be pointing to its content.
_MAX_SHELL_SIZE = 1000  # A larger page is not waiting for scripts as a whole.
_MAX_WAITING_SIZE = 5000  # A larger page is not waiting for one of its parts either.

_FRAME_OF_THE_SITE = "header, aside, [role=banner], #header, #footer, #sidebar, #menu, #nav"
_PLACE_OF_THE_CONTENT = "main, [role=main], #content, #main"
_FRAME_CLASSES = re.compile(
    r"(?i)\.(?:(?:site-|top-|main-)?(?:header|sidebar|topbar)|(?:\w+-)?(?:footer|menu|nav|navbar|navigation)(?:-\w+)?) "
)

_ASKS_FOR_SCRIPTS = re.compile(
    r"(?i)(?:enabl|requir|need|turn on|activ|aktivier|without|disabled|habilit).{0,40}javascript"
    r"|javascript.{0,40}(?:enabl|requir|disabled|turned off|activ|aktivier|needed|有効|启用)|启用.{0,4}javascript"
)
_WAITING = re.compile(r"(?i)\bloading(?:\.\.\.|…|\W*$)|please wait|just a moment|checking your browser")
_PLACEHOLDER = re.compile(r"(?:Loading|Fetching)(?: \w+){0,2} ?(?:\.\.\.|…)")
_EXTRAS = re.compile(r"(?i)comment|review|relat|recommend|more|search|cart|load|spin|status|form|news|\bads?\b")
_WRITES_THE_PAGE = re.compile(r"document\.write\((?!unescape|.<scr)|\.innerHTML\s*\+?=")
_EMPTY_BOXES = "div[id]:empty,section[id]:empty,ul[id]:empty,tbody[id]:empty,p[id]:empty"


_REDIRECT = re.compile(
    rf"""\blocation(?:\.href)?\s*(?:=(?!=)|\.(?:replace|assign)\s*\()\s*(?:{QUOTED_URL}|([\w$]+))"""
    r"(?=\s*(?:[;)}\n]|$|\+\s*\(?(?:\w+\.)?(?:location\.)?(?:hash|search|anchor)))"
)
_CONDITIONAL = re.compile(r"\bif\s*\(|click|submit|change|\?|&&|function\s+\w")
_SAYS_MOVED = re.compile(r"(?i)redirect|moved|forward|taken to|weitergeleitet|redirig|リダイレクト|跳转")
_MARKDOWN_LINKS = 'link[rel~=alternate i][type="text/markdown" i],link[rel~=alternate i][type="text/x-markdown" i]'


class Shown(NamedTuple):
    """Shown is what a reader sees of a page with little on it."""

    text: str  # Outside menus, dialogs and the footer.
    unlinked: int  # The bytes of it that are not in links.
    heading: str
    has_code: bool
    frames: list[str]
    is_only_menus: bool

    @classmethod
    def read(cls, dom: Dom) -> Shown:
        """Measure a page that has been cleaned, and still has its menus."""
        menus = find_menus(dom)
        is_an_index = any(up.tag in ("main", "article") for menu in menus for up in ancestors(menu, 6))
        with dom.without(menus):
            text = dom.visible_text()
            with dom.without(dom.body.css("a[href]")):
                unlinked = len(dom.visible_text().encode())
            heading = dom.body.css_first("h1") or dom.body.css_first("h2,h3,h4")
            has_code = dom.body.css_first("pre") is not None
            frames = [frame.attrs.sget("src") for frame in dom.body.css("iframe")]
            around = dom.select(_FRAME_OF_THE_SITE) + dom.with_class(_FRAME_CLASSES)
            around = list({node.mem_id: node for node in around if node.tag != "body"}.values())
            is_brief = all(size_of(line) < _TITLE_SIZE for node in around for line in node.css("p"))
            with dom.without(around):
                is_bare = not (dom.visible_text() or dom.body.css_first("img,iframe"))
            places = dom.select(_PLACE_OF_THE_CONTENT)
            has_an_empty_place = bool(places) and not any(size_of(box) or box.css_first("img,iframe") for box in places)
        has_menus = any(node.css_first("a[href]") for node in menus + around)
        # Menus that no name gives away are still only menus where the place for the content is empty.
        is_empty = (has_menus and is_bare and is_brief) or (has_an_empty_place and 2 * unlinked < len(text.encode()))
        is_only_menus = is_empty and unlinked <= 3 * _TITLE_SIZE and not is_an_index
        return cls(text, unlinked, words_of(heading) if heading else "", has_code, frames, is_only_menus)


class ScriptSigns(NamedTuple):
    """ScriptSigns are the hints that scripts draw a page. They are read before scripts and <noscript> are removed."""

    has_scripts: bool = False
    has_empty_mount_point: bool = False
    has_filled_mount_point: bool = False
    has_empty_box: bool = False
    asks_for_scripts: bool = False
    makes_content: bool = False

    @classmethod
    def read(cls, dom: Dom) -> ScriptSigns:
        scripts = [node for node in dom.scripts if "ld+json" not in node.attrs.sget("type")]
        if not scripts:
            return cls()
        mount_points = dom.marked("mount_point") + dom.marked("api_viewer") + dom.body.css("main")
        filled = [_is_filled(node) for node in mount_points]
        pleas = (node.text()[:1000] for node in dom.tagged("noscript"))
        boxes = [node.id or "" for node in dom.body.css(_EMPTY_BOXES)[:20]]
        code = "".join(node.text() for node in scripts)
        return cls(
            has_scripts=True,
            has_empty_mount_point=not all(filled),
            has_filled_mount_point=bool(filled) and all(filled),
            has_empty_box=bool(boxes),
            # Comment widgets ask too, on pages that are whole without them.
            asks_for_scripts=any(_ASKS_FOR_SCRIPTS.search(plea) and "comment" not in plea for plea in pleas),
            makes_content=len(code) > 50_000
            or bool(_WRITES_THE_PAGE.search(code))
            or any(f"{name}{quote}" in code for name in boxes for quote in "'\""),
        )

    def unrendered(self, content: str) -> bool:
        """Tell whether the page needs its scripts. `content` is its visible text, without menus and footer."""
        size = len(content.encode())
        if not self.has_scripts or size > _MAX_SHELL_SIZE:
            return False
        says_so = bool(_WAITING.search(content) or _ASKS_FOR_SCRIPTS.search(content))
        if size > _ONE_SIGN_SIZE:
            return self.has_empty_mount_point and (says_so or self.asks_for_scripts or self.makes_content)
        if says_so or self.has_empty_mount_point:
            return True
        if size <= _TITLE_SIZE and (self.has_empty_box or self.makes_content):
            return True
        return not self.has_filled_mount_point and (size == 0 or self.asks_for_scripts or self.makes_content)


def awaits_a_part(dom: Dom, content: str) -> bool:
    """Tell whether the main content has a box that only says "Loading…", and a script in the page fills that box."""
    if len(content) > _MAX_WAITING_SIZE or not _PLACEHOLDER.search(content):
        return False
    boxes = dom.select("main [id], article [id], [role=main] [id]")[:500]
    names = [box.id or "" for box in boxes if _PLACEHOLDER.fullmatch(box.text().strip())]
    patterns = [
        rf"""["'#]{re.escape(name)}["']|\b{re.escape(name)}\.(?:inner|text)"""
        for name in names[:10]
        if not _EXTRAS.search(name)
    ]
    return bool(patterns) and any(re.search("|".join(patterns), script.text()) for script in dom.scripts)


def _is_filled(mount_point: Node) -> bool:
    content = "p,h1,li,td,pre,img" if mount_point.tag == "main" else "p,h1,li,td,pre"  # Elsewhere, a splash screen.
    return mount_point.css_first(content) is not None or size_of(mount_point) >= 40


def stand_in_leads(source: Dom, shown: Shown, resolver: Resolver, *, unrendered: bool) -> tuple[Lead, ...]:
    """List where the content is, for a page that has none of its own. `source` is the page as it was sent."""
    size = len(shown.text.encode())
    leads: list[Lead] = []
    if size <= NOTICE_SIZE:
        says_moved = bool(_SAYS_MOVED.search(shown.text))
        leads += [Lead("redirect", url) for url in _redirects(source) if says_moved or size <= _TITLE_SIZE][:1]
    if unrendered or shown.unlinked <= _TITLE_SIZE:
        leads += [Lead("markdown", link.attrs.sget("href")) for link in source.tree.css(_MARKDOWN_LINKS)]
    if unrendered or shown.unlinked <= NOTICE_SIZE:
        leads += [Lead("spec", url) for url in description_urls(source)]
    if shown.unlinked <= _TITLE_SIZE and not unrendered:
        leads += [Lead("frame", url) for url in shown.frames]
    absolute = (Lead(lead.kind, resolver.elsewhere(lead.url)) for lead in leads if lead.url)
    return tuple(dict.fromkeys(lead for lead in absolute if lead.url.startswith(("http://", "https://"))))[:MAX_LEADS]


def _redirects(source: Dom) -> Iterator[str]:
    """Yield the addresses that a short script sends every visitor to."""
    for code in (source.body.attrs.sget("onload"), *(script.text() for script in source.scripts)):
        if len(code) < 5000 and (found := _REDIRECT.search(code)):
            if _CONDITIONAL.search(re.sub(QUOTED_URL, "", code[: found.start()])):
                continue
            variable = re.search(rf"\b{re.escape(found[2])}\s*=\s*{QUOTED_URL}\s*[;,\n]", code) if found[2] else None
            yield (found[1] or (variable[1] if variable else "")).replace("\\/", "/")
