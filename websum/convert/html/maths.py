"""Each formula once, as TeX between dollar signs."""

from __future__ import annotations

import re
from urllib.parse import unquote, unquote_plus

from websum.convert.html.characters import one_line
from websum.convert.html.dom import Dom, Node, Rules, ancestors, remove

MAX_DEPTH = 60

# These hold a formula two or three times: as MathML, as glyphs placed for the eye, and as an image.
_WRAPPERS = Rules(".katex-display, .katex, .mwe-math-element, mjx-container, .MathJax_Display, .MathJax")
_TYPESET_FROM_SCRIPT = Rules(
    ".MathJax_Preview, .MathJax, .MathJax_Display, .MathJax_SVG, .MathJax_SVG_Display, .MathJax_CHTML"
)
_SOURCES = Rules('math, script[type^="math/tex"], img.math, img.latex, .math > img, .math > p > img')
_ATTRIBUTES = ("data-math", "data-latex", "data-tex", "data-formula")
_IN_ATTRIBUTES = Rules("[data-math], [data-latex], [data-tex], [data-formula]")
# Services that draw the formula in their URL.
_DRAWN = Rules('img:is([src*="tex"][src*="?"],[src*="%5C"],[src*="math?"],[src*="cht=tx"])')
_TEX_PARAMETER = re.compile(r"[?&](?:latex|tex|math|formula|chl)=([^&]+)")
_TEX_SERVICE = re.compile(r"\b(?:la|mime|math)?tex\b|\bmath|equation")
_DRAWING_OPTIONS = re.compile(r"\\(?:dpi\{\d+\}|bg[_{]\w+\}?|inline\b|fn_\w+)|&space;")
_NOT_YET_TYPESET = Rules(".math, .arithmatex, .math-container, .math-tex, math-renderer")
_DELIMITED = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$(.*)\$|(\\begin\{.*\})")

_LAYOUTS = {
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{0}^{{{1}}}",
    "msub": "{0}_{{{1}}}",
    "msubsup": "{0}_{{{1}}}^{{{2}}}",
    "munder": "{0}_{{{1}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munderover": "{0}_{{{1}}}^{{{2}}}",
    "semantics": "{0}",
    "maction": "{0}",
    "mphantom": "",
}
_SEQUENCES = {  # Before, between and after the children.
    "msqrt": (r"\sqrt{", "", "}"),
    "mfenced": ("(", ",", ")"),
    "mtable": (r"\begin{matrix}", r" \\ ", r"\end{matrix}"),
    "mtr": ("", " & ", ""),
}
_ACCENTS = {"^": "hat", "ˆ": "hat", "¯": "bar", "‾": "bar", "→": "vec", "\u20d7": "vec", "~": "tilde", "˙": "dot"}


def write_maths_as_tex(dom: Dom) -> None:
    for node in dom.select(_IN_ATTRIBUTES):
        tex = next(filter(None, map(node.attrs.get, _ATTRIBUTES)), "")
        if _is_a_formula(node, tex):
            marks = f"{node.attrs.sget('class')} {node.attrs.sget('display')}"
            _replace(dom, node, tex, display=node.tag == "div" or bool(re.search(r"block|display", marks)))
    for node in dom.select(_DRAWN):
        _replace(dom, node, _tex_in_url(node.attrs.sget("src")), display=False)
    sources = dom.select(_SOURCES)
    if any(node.tag == "script" for node in sources):
        remove(dom.select(_TYPESET_FROM_SCRIPT))
        sources = dom.select(_SOURCES)
    wrappers = {node.mem_id for node in dom.select(_WRAPPERS)}
    for node in sources:
        outer = [node, *(parent for parent in ancestors(node, 5) if parent.mem_id in wrappers)][-1]
        marks = f"{node.attrs.sget('display')} {node.attrs.sget('type')} {outer.attrs.sget('class')}"
        _replace(dom, outer, _tex(node), display=bool(re.search(r"\bblock|[-=_][dD]isplay", marks)))
    for node in dom.select(_NOT_YET_TYPESET):
        remove(node.css(".eqno"))
        if not any(node.iter()) and (found := _DELIMITED.fullmatch(one_line(node.text()))):
            _replace(dom, node, found[found.lastindex or 0], display=found.lastindex in (2, 3, 5))
    for node in dom.select(Rules(".katex-html")):  # With no source beside them, the glyphs are all there is.
        is_display = any("katex-display" in parent.attrs.sget("class") for parent in ancestors(node, 2))
        _replace(dom, node, _from_glyphs(node, MAX_DEPTH), display=is_display)


def _is_a_formula(node: Node, tex: str) -> bool:
    """Pages also use these attributes as switches, and on elements that hold other things."""
    if tex in ("", "true", "false") or node.css_first("p,td,li,annotation"):
        return False
    typeset = node.css_first(".katex,.MathJax,mjx-math,mjx-container,math,svg,img")
    return node.tag in ("span", "div", "math", "mjx-math", "img") and (
        typeset is not None or "\\" in tex or not node.text()
    )


def _tex_in_url(url: str) -> str:
    address, _, query = url.partition("?")
    if "chl=" in query and "cht=tx" not in query:
        return ""
    if parameter := _TEX_PARAMETER.search(f"?{query}"):
        tex = unquote_plus(parameter[1]) if "%2B" in query.upper() or "%20" not in query else unquote(parameter[1])
    else:
        tex = unquote(query or address.rpartition("/")[2])
        if not _TEX_SERVICE.search(address) or not re.search(r"[\\^{]", tex):
            return ""
    return _DRAWING_OPTIONS.sub(" ", tex)


def _from_glyphs(node: Node, depth: int) -> str:
    """KaTeX stacks the parts of a fraction, or a subscript and a superscript, from the bottom up."""
    if not node.is_element_node or not depth:
        return re.sub(r"[{}%#&$]", r"\\\g<0>", one_line(node.text()))
    classes = node.attrs.sget("class").split()
    stack = node.css_first(".vlist") if {"mfrac", "msupsub", "sqrt", "op-limits"}.intersection(classes) else None
    parts = [_from_glyphs(child, depth - 1) for child in (stack or node).iter(include_text=True)]
    if stack is None or not (parts := list(filter(None, parts))):
        return "".join(parts)
    if "sqrt" in classes:
        return rf"\sqrt{{{parts[0]}}}"
    if "mfrac" in classes:
        return rf"\frac{{{parts[-1]}}}{{{parts[0] if parts[1:] else ''}}}"
    reaches_below = any("vlist-t2" in parent.attrs.sget("class") for parent in ancestors(stack, 2))
    below = f"_{{{parts.pop(0)}}}" if reaches_below else ""
    base = parts.pop(0) if "op-limits" in classes and parts else ""
    return base + below + "".join(f"^{{{part}}}" for part in parts)


def _replace(dom: Dom, node: Node, tex: str, *, display: bool) -> None:
    tex = re.sub(r"^\{\\(?:display|text)style (.*)\}$", r"\1", one_line(re.sub(r"(?<!\\)%\n", "", tex))).strip()
    if tex and node.parent is not None:
        # A formula must not open a tag or a link in the Markdown around it. TeX ignores the added space.
        tex = re.sub(r"<(?=[A-Za-z/!?])|\](?=\()", r"\g<0> ", tex)
        formula = dom.element("span", f"$${tex}$$" if display else f"${tex}$", "formula" if display else "verbatim")
        if node.id:
            formula.attrs["id"] = node.id
        dom.stand_ins.update((inner.mem_id, formula) for inner in (node, *node.css(".katex,math")))
        node.replace_with(formula, move=True)


def _tex(node: Node) -> str:
    if node.tag != "math":
        return node.attrs.sget("alt") or node.text()
    annotation = node.css_first('annotation[encoding*="tex" i]:not([encoding^="text" i])')
    return (annotation.text() if annotation else node.attrs.sget("alttext")) or _from_mathml(node, MAX_DEPTH)


def _from_mathml(node: Node, depth: int) -> str:
    tag = node.tag or ""
    children = [child for child in node.iter() if child.is_element_node]
    if tag.startswith("annotation"):
        return ""
    if not children or not depth:
        text = re.sub(r"[{}%#&$]", r"\\\g<0>", one_line(node.text()))
        return rf"\text{{{text}}}" if tag == "mtext" and text else f" {text} " if tag == "mi" and text[1:] else text
    parts = [_from_mathml(child, depth - 1) for child in children]
    if tag == "mover" and parts[-1] in _ACCENTS:
        return rf"\{_ACCENTS[parts[-1]]}{{{parts[0]}}}"
    if tag == "mfrac" and re.fullmatch(r"0[a-z]*", node.attrs.sget("linethickness")):  # A binomial is no quotient.
        return "{" + r" \atop ".join(parts) + "}"
    if tag in _LAYOUTS:
        if tag.startswith("msu") and children[0].tag == "mrow" and len(parts[0]) > 1:
            parts[0] = f"{{{parts[0]}}}"
        return _LAYOUTS[tag].format(*(part.strip() for part in parts), "", "")
    before, between, after = _SEQUENCES.get(tag, ("", "", ""))
    return before + between.join(parts) + after
