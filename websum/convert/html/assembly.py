"""What a browser does to a page as it arrives, done without one."""

from __future__ import annotations

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from websum.convert.html.styles import hiding_selectors

_MAX_SHADOW_DEPTH = 30
_SHADOW_ROOTS = "template[shadowrootmode],template[shadowroot]"
# React's calls that complete a boundary, $RC(place, part) or with styles $RR, and a segment, $RS(part, place).
_COMPLETION = re.compile(r"""\$R([CRS])\(\s*["']([^"']{1,99})["']\s*,\s*["']([^"']{1,99})["']""")
_MASKED_LINK = "/cdn-cgi/l/email-protection#"


def assemble(tree: LexborHTMLParser, html: str) -> None:
    if tree.css_first(f'template,[id^=afph],[data-cfemail],a[href^="{_MASKED_LINK}"]'):
        _attach_shadow_roots(tree)
        _place_streamed_parts(tree, html)
        _place_marko_parts(tree)
        _unmask_addresses(tree)


def _attach_shadow_roots(tree: LexborHTMLParser) -> None:
    """A host shows its shadow root, with its own children in the slots. Those that have no slot are not shown."""
    for _ in range(_MAX_SHADOW_DEPTH):
        templates = tree.css(_SHADOW_ROOTS)
        if not templates:
            return
        for template in templates:
            if (host := template.parent) is not None:
                _attach(tree, host, template)


def _attach(tree: LexborHTMLParser, host: LexborNode, template: LexborNode) -> None:
    shadow = tree.create_node("span")
    for child in list(template.template_fragments()[0].iter(include_text=True)):
        shadow.insert_child(child, move=True)
    template.decompose(recursive=False)
    styles = shadow.css("style")  # They apply within this root alone.
    if stylesheet := "".join(style.text() for style in styles):
        names = {f".{name}" for node in shadow.css("[class]") for name in node.attrs.sget("class").split()}
        names |= {f"#{node.id}" for node in shadow.css("[id]")}
        hidden = [shadow.css(",".join(selectors)) for selectors in hiding_selectors(stylesheet, names).values()]
        for node in styles + [node for nodes in hidden for node in nodes]:
            node.decompose(recursive=False)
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
        slots[name].decompose(recursive=False)  # With its fallback.
    host.insert_child(shadow, move=True)


def _place_streamed_parts(tree: LexborHTMLParser, html: str) -> None:
    """React sends late parts hidden at the end of the page, and a script moves each to its <template>."""
    places = {node.id or "": node for node in tree.css("template[id]")}
    if not places:
        return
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
    above: LexborNode | None = place
    while above is not None:
        if above.mem_id == part.mem_id:
            return
        above = above.parent
    # A fallback, such as a spinner, runs from the <template> to the comment that closes its boundary.
    fallback, depth, node = [], 1, place.next if place.prev is not None and place.prev.is_comment_node else None
    while node is not None and depth and "B:" in (place.id or ""):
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
    """The first byte is a key, which each of the others is XORed with."""
    try:
        key, *masked = bytes.fromhex(digits)
        return bytes(byte ^ key for byte in masked).decode()
    except ValueError:
        return ""
