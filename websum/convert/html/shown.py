"""What a page with little on it shows, for telling whether that is the page."""

from __future__ import annotations

import re
from typing import NamedTuple

from websum.convert.html.content.landmarks import landmarks, set_aside, visible_text
from websum.convert.html.dom import Dom, Rules, ancestors, words_of

_A_NAME = 60  # Bytes, for the site's name and motto.
_FRAME_OF_THE_SITE = Rules("header, aside, [role=banner], #header, #footer, #sidebar, #menu, #nav")
_FRAME_CLASSES = re.compile(r"(?i)\.(?:site-|top-|main-)?(?:header|footer|sidebar|menu|nav|navbar|navigation|topbar) ")


class Shown(NamedTuple):
    text: str  # Outside menus, dialogs and the footer.
    unlinked: int  # The bytes of it that are not in links.
    heading: str
    has_code: bool
    frames: list[str]
    is_only_menus: bool

    @classmethod
    def read(cls, dom: Dom) -> Shown:
        """`dom` has been cleaned, and still has its menus."""
        menus = landmarks(dom)
        is_an_index = any(up.tag in ("main", "article") for menu in menus for up in ancestors(menu, 6))
        with set_aside(dom, menus):
            text = visible_text(dom)
            with set_aside(dom, dom.body.css("a[href]")):
                unlinked = len(visible_text(dom).encode())
            heading = dom.body.css_first("h1") or dom.body.css_first("h2,h3,h4")
            has_code = dom.body.css_first("pre") is not None
            frames = [frame.attrs.sget("src") for frame in dom.body.css("iframe")]
            around = dom.select(_FRAME_OF_THE_SITE) + dom.with_class(_FRAME_CLASSES)
            around = list({node.mem_id: node for node in around if node.tag != "body"}.values())
            is_brief = all(len(line.text(strip=True)) < _A_NAME for node in around for line in node.css("p"))
            with set_aside(dom, around):
                is_bare = not (visible_text(dom) or dom.body.css_first("img,iframe"))
        has_menus = any(node.css_first("a[href]") for node in menus + around)
        is_only_menus = has_menus and is_bare and is_brief and unlinked <= 3 * _A_NAME and not is_an_index
        return cls(text, unlinked, words_of(heading) if heading else "", has_code, frames, is_only_menus)
