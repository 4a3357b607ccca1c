"""Does to a page what a browser does as it arrives: it fills frames, shadow roots and the places of streamed parts."""

from __future__ import annotations

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from websum.convert.html.styles import Styles, copy_looks, is_a_dot

_MAX_SHADOW_DEPTH = 30  # Shadow roots that are nested deeper are not attached.
_MAX_FRAME_DEPTH = 3  # Frames with a `srcdoc` that are nested deeper are not unfolded.
_MAX_FRAME_TAGS = 30_000  # A `srcdoc` with more tags is not parsed, since the parser is quadratic in depth.
_MAX_FALLBACK = 200  # The end of a streamed part's fallback is looked for among this many nodes.
_SHADOW_ROOTS = "template[shadowrootmode],template[shadowroot]"
# React's calls that complete a boundary, $RC(place, part) or with styles $RR, and a segment, $RS(part, place).
_COMPLETION = re.compile(r"""\$R([CRS])\(\s*["']([^"']{1,99})["']\s*,\s*["']([^"']{1,99})["']""")
_MASKED_LINK = "/cdn-cgi/l/email-protection#"


def assemble(tree: LexborHTMLParser, html: str, names: set[str]) -> bool:
    """Put each part of the page where a browser would show it, and return whether that has added or moved elements.

    `names` holds the page's tags, ids and attributes, as `Dom.names` does.
    """
    has_frames, has_marko_parts = "[srcdoc]" in names, any(name.startswith("#afph") for name in names)
    if has_frames:
        _unfold_inline_frames(tree)
    has_parts = "template" in names and bool(tree.css_first(f'{_SHADOW_ROOTS},[id*="S:"]'))
    if has_parts or has_frames:
        _attach_shadow_roots(tree)
        _place_streamed_parts(tree, html)
    if has_marko_parts:
        _place_marko_parts(tree)
    has_changed = has_frames or has_parts or has_marko_parts
    if has_changed or "[data-cfemail]" in names or _MASKED_LINK in html:
        _unmask_addresses(tree)
    return has_changed


def _unfold_inline_frames(tree: LexborHTMLParser) -> None:
    """An <iframe srcdoc> carries its document with it, and that document's text takes the frame's place."""
    for _ in range(_MAX_FRAME_DEPTH):
        if not (frames := tree.css("iframe[srcdoc]")):
            return
        for frame in frames:
            document, shown = frame.attrs.sget("srcdoc"), tree.create_node("div")
            del frame.attrs["srcdoc"]
            if is_a_dot(frame) or document.count("<") > _MAX_FRAME_TAGS:
                continue
            shown.inner_html = document
            _apply_own_styles(shown)
            for node in shown.css("title,meta,base,link,script"):  # These would pass for the page's own.
                node.decompose(recursive=False)
            if any(map(str.isalnum, shown.text())):  # Otherwise it is a preview, and the frame's `src` says more.
                copy_looks(frame, shown)
                frame.replace_with(shown, move=True)


def _apply_own_styles(root: LexborNode) -> None:
    """Remove the <style> elements of a frame or shadow root, which apply to it alone, and what they hide."""
    sheets = root.css("style")
    if css := "".join(sheet.text() for sheet in sheets):
        names = {f".{name}" for node in root.css("[class]") for name in node.attrs.sget("class").split()}
        names |= {f"#{node.id}" for node in root.css("[id]")}
        hidden = [root.css(",".join(selectors)) for selectors in Styles(css).hiding_selectors(names).values()]
        for node in sheets + [node for nodes in hidden for node in nodes]:
            node.decompose(recursive=False)


def _attach_shadow_roots(tree: LexborHTMLParser) -> None:
    """A host shows its shadow root, with its own children in the slots. Those that have no slot are not shown."""
    for _ in range(_MAX_SHADOW_DEPTH):
        if not (templates := tree.css(_SHADOW_ROOTS)):
            return
        for template in templates:
            if (host := template.parent) is not None:
                _attach(tree, host, template)


def _attach(tree: LexborHTMLParser, host: LexborNode, template: LexborNode) -> None:
    """Replace the children of `host` by the shadow root in `template`, with those children in its slots."""
    shadow = tree.create_node("span")
    for child in list(template.template_fragments()[0].iter(include_text=True)):
        shadow.insert_child(child, move=True)
    template.decompose(recursive=False)
    _apply_own_styles(shadow)
    slots = {slot.attrs.sget("name"): slot for slot in reversed(shadow.css("slot"))}
    filled = set()
    for child in list(host.iter(include_text=True)):
        name = child.attrs.sget("slot") if child.is_element_node else ""
        if name not in slots:
            child.decompose(recursive=False)
            continue
        slots[name].insert_before(child, move=True)
        if not child.is_empty_text_node and not child.is_comment_node:
            filled.add(name)
    for name in filled:
        slots[name].decompose(recursive=False)  # The slot's fallback goes with it.
    host.insert_child(shadow, move=True)


def _place_streamed_parts(tree: LexborHTMLParser, html: str) -> None:
    """React sends late parts hidden at the end of the page, and a script moves each to its <template>."""
    places = {node.id or "": node for node in tree.css("template[id]")}
    parts = {node.id or "": node for node in tree.css('[id*="S:"]')}
    named = {re.sub(r"[BP]:", "S:", name): name for name in places}
    for call, first, second in _COMPLETION.findall(html) if parts else ():
        named[first if call == "S" else second] = second if call == "S" else first
    for name in reversed(named):  # What a script says goes before what the names suggest.
        if name in parts and (place := places.pop(named[name], None)) is not None:
            _replace_fallback(place, parts[name])


def _place_marko_parts(tree: LexborHTMLParser) -> None:
    """Marko does as React does, with a part `afNAME` for each placeholder `afphNAME`."""
    named = {node.id or "": node for node in tree.css("[id^=af]")}
    for name, place in named.items():
        if name.startswith("afph") and (part := named.get(f"af{name[4:]}")) is not None:
            _replace_fallback(place, part)
            place.decompose(recursive=False)


def _replace_fallback(place: LexborNode, part: LexborNode) -> None:
    """Move the children of `part` to `place`, and remove what was shown there meanwhile."""
    if any(node.mem_id == place.mem_id for node in part.traverse()):  # A part cannot move into itself.
        return
    # A fallback, such as a spinner, runs from the <template> to the comment that closes its boundary.
    fallback: list[LexborNode] = []
    depth, node = 1, place.next if place.prev is not None and place.prev.is_comment_node else None
    while node is not None and depth and "B:" in (place.id or "") and len(fallback) < _MAX_FALLBACK:
        mark = node.comment_content or "" if node.is_comment_node else ""
        depth += mark.startswith("$") - (mark == "/$")
        fallback.append(node)
        node = node.next
    for child in list(part.iter(include_text=True)):
        place.insert_before(child, move=True)
    for node in [] if depth else fallback:
        node.decompose(recursive=False)


def _unmask_addresses(tree: LexborHTMLParser) -> None:
    """Cloudflare masks whatever looks like an e-mail address, `package@1.2.3` included."""
    for node in tree.css("[data-cfemail]"):
        if text := _unmasked(node.attrs.sget("data-cfemail")):
            node.replace_with(text)
    for link in tree.css(f'a[href*="{_MASKED_LINK}"]'):
        if address := _unmasked(link.attrs.sget("href").partition("#")[2]):
            link.attrs["href"] = f"mailto:{address}"


def _unmasked(digits: str) -> str:
    """Decode a masked address. Its first byte is a key, which each of the others is XORed with."""
    try:
        key, *masked = bytes.fromhex(digits)
        return bytes(byte ^ key for byte in masked).decode()
    except ValueError:
        return ""
