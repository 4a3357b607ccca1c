"""Tells a page that needs JavaScript for its content from one that is merely short."""

from __future__ import annotations

import re
from typing import NamedTuple

from websum.convert.html.dom import Dom, Node, Rules

_MOUNT_POINTS = Rules(
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #react-root, #app-root, #application, #q-app, #swagger-ui",
    "#redoc, #elm, #main-app, app-root, redoc, rapi-doc, flt-glass-pane, [data-reactroot], [ng-view], [ui-view], main",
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

# Bytes of content. The less there is, the weaker the sign that is believed.
_A_TITLE, _SHORT, _SCANT, _AN_INTRODUCTION = 60, 200, 1000, 5000


class ScriptSigns(NamedTuple):
    """Read before scripts and <noscript> are removed."""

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
        filled = [_is_filled(node) for node in dom.select(_MOUNT_POINTS)]
        pleas = (node.text()[:1000] for node in dom.tree.tags("noscript"))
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
        """`content` is the page's visible text, without its menus and footer."""
        size = len(content.encode())
        if not self.has_scripts or size > _SCANT:
            return False
        says_so = bool(_WAITING.search(content) or _ASKS_FOR_SCRIPTS.search(content))
        if size > _SHORT:
            return self.has_empty_mount_point and (says_so or self.asks_for_scripts or self.makes_content)
        if says_so or self.has_empty_mount_point:
            return True
        if size <= _A_TITLE and (self.has_empty_box or self.makes_content):
            return True
        return not self.has_filled_mount_point and (size == 0 or self.asks_for_scripts or self.makes_content)


def awaits_a_part(dom: Dom, content: str) -> bool:
    """Whether the main content has a box that only says "Loading…", and a script in the page fills that box."""
    if len(content) > _AN_INTRODUCTION or not _PLACEHOLDER.search(content):
        return False
    boxes = dom.select(Rules("main [id], article [id], [role=main] [id]"))[:500]
    names = [box.id or "" for box in boxes if _PLACEHOLDER.fullmatch(box.text().strip())]
    patterns = [
        rf"""["'#]{re.escape(name)}["']|\b{re.escape(name)}\.(?:inner|text)"""
        for name in names[:10]
        if not _EXTRAS.search(name)
    ]
    return bool(patterns) and any(re.search("|".join(patterns), script.text()) for script in dom.scripts)


def _is_filled(mount_point: Node) -> bool:
    content = "p,h1,li,td,pre,img" if mount_point.tag == "main" else "p,h1,li,td,pre"  # Elsewhere, a splash screen.
    return mount_point.css_first(content) is not None or len(mount_point.text(strip=True)) >= 40
