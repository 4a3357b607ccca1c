"""Examines a page that shows little, to tell one that is merely short from a shell.

A shell waits for scripts to draw its content, or only points to it: by a redirect, a frame or a link to another form.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from websum.convert.html.api_viewers import QUOTED_URL, description_urls
from websum.convert.html.content.choice import find_menus, is_in_the_content
from websum.convert.html.dom import Dom, Node, distinct, size_of, words_of
from websum.convert.html.links import Resolver
from websum.core.document import Lead

MAX_LEADS = 5  # A page names at most this many places for its content.

# These are bytes of text. The less a page shows, the weaker the sign that is believed.
_TITLE_SIZE = 60  # A title, or a site's name and motto, is no longer than this.
_ONE_SIGN_SIZE = 200  # One sign is enough to call a page of this size unrendered.
NOTICE_SIZE = 400  # A page of this size may only be pointing to its content.
_MAX_SHELL_SIZE = 1000  # A larger page is not waiting for scripts as a whole.
_MAX_WAITING_SIZE = 5000  # A larger page is not waiting for one of its parts either.

_APPLICATION_SIZE = 50_000  # Inline scripts with more characters are taken to draw the page.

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


class Shown:
    """Shown is what a reader sees of a page with little on it, outside its menus, dialogs and footer."""

    def __init__(self, dom: Dom) -> None:
        """Measure a page that has been cleaned, and still has its menus."""
        menus = find_menus(dom)
        is_an_index = any(map(is_in_the_content, menus))
        with dom.without(menus):
            self.text = dom.visible_text()
            with dom.without(dom.body.css("a[href]")):
                self.unlinked = len(dom.visible_text().encode())  # These bytes of the text are not in links.
            heading = dom.body.css_first("h1") or dom.body.css_first("h2,h3,h4")
            self.has_code = dom.body.css_first("pre") is not None
            self.frames = [frame.attrs.sget("src") for frame in dom.body.css("iframe")]
            named = dom.select(_FRAME_OF_THE_SITE) + dom.with_class(_FRAME_CLASSES)
            around = distinct(node for node in named if node.tag != "body")
            is_brief = all(size_of(line) < _TITLE_SIZE for node in around for line in node.css("p"))
            with dom.without(around):
                is_bare = not (dom.visible_text() or dom.body.css_first("img,iframe"))
            places = dom.select(_PLACE_OF_THE_CONTENT)
            has_an_empty_place = bool(places) and not any(size_of(box) or box.css_first("img,iframe") for box in places)
        has_menus = any(node.css_first("a[href]") for node in menus + around)
        # Menus that no name gives away are still only menus where the place for the content is empty.
        is_mostly_links = 2 * self.unlinked < len(self.text.encode())
        is_empty = (has_menus and is_bare and is_brief) or (has_an_empty_place and is_mostly_links)
        self.is_only_menus = is_empty and self.unlinked <= 3 * _TITLE_SIZE and not is_an_index
        self.heading = words_of(heading) if heading else ""


class ScriptSigns:
    """ScriptSigns are the hints that scripts draw a page. They are read before scripts and <noscript> are removed."""

    def __init__(self, dom: Dom) -> None:
        self._dom = dom
        self._scripts = [node for node in dom.scripts if "ld+json" not in node.attrs.sget("type")]
        self.has_scripts = bool(self._scripts)
        mount_points = dom.marked("mount_point") + dom.marked("api_viewer") + dom.select("main")
        self._filled = [_is_filled(node) for node in mount_points if self.has_scripts]
        self.has_empty_mount_point = not all(self._filled)

    def unrendered(self, content: str) -> bool:
        """Tell whether the page needs its scripts. `content` is its visible text, without menus and footer."""
        size = len(content.encode())
        if not self.has_scripts or size > _MAX_SHELL_SIZE:
            return False
        says_so = bool(_WAITING.search(content) or _ASKS_FOR_SCRIPTS.search(content))
        # Comment widgets ask for scripts too, on pages that are whole without them.
        pleas = (node.text()[:1000] for node in self._dom.tagged("noscript"))
        asks = any(_ASKS_FOR_SCRIPTS.search(plea) and "comment" not in plea for plea in pleas)
        empty_boxes = [node.id or "" for node in self._dom.body.css(_EMPTY_BOXES)[:20]]
        code = "".join(node.text() for node in self._scripts)
        names_a_box = any(f"{name}{quote}" in code for name in empty_boxes for quote in "'\"")
        makes_content = len(code) > _APPLICATION_SIZE or names_a_box or bool(_WRITES_THE_PAGE.search(code))
        if size > _ONE_SIGN_SIZE:
            return self.has_empty_mount_point and (says_so or asks or makes_content)
        if says_so or self.has_empty_mount_point or (size <= _TITLE_SIZE and (empty_boxes or makes_content)):
            return True
        return not self._filled and (size == 0 or asks or makes_content)


def awaits_a_part(dom: Dom, content: str) -> bool:
    """Tell whether the main content has a box that only says "Loading…", and a script in the page fills that box."""
    if len(content) > _MAX_WAITING_SIZE or not _PLACEHOLDER.search(content):
        return False
    boxes = dom.select("main [id], article [id], [role=main] [id]")[:500]
    names = [box.id or "" for box in boxes if _PLACEHOLDER.fullmatch(box.text().strip())]
    any_box = "|".join(re.escape(name) for name in names[:10] if name and not _EXTRAS.search(name))
    fills_one = rf"""["'#](?:{any_box})["']|\b(?:{any_box})\.(?:inner|text)"""
    return bool(any_box) and any(re.search(fills_one, script.text()) for script in dom.scripts)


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
