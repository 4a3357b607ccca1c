"""Writes each formula once, as TeX between dollar signs, whatever form the page has it in."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote, unquote_plus

from websum.convert.html.dom import Dom, Node, ancestors, children, ids_of, remove
from websum.convert.writing import one_line

MAX_DEPTH = 60  # What is nested deeper in a formula is written as its plain text.

_ATTRIBUTES = ("data-math", "data-latex", "data-tex", "data-formula")
_DRAWING_SERVICES = ("tex", "math?", "cht=tx")  # One of these is in the URL of a service that draws formulas.
_TEX_PARAMETER = re.compile(r"[?&](?:latex|tex|math|formula|chl)=([^&]+)")
_TEX_SERVICE = re.compile(r"\b(?:la|mime|math)?tex\b|\bmath|equation")
_DRAWING_OPTIONS = re.compile(r"\\(?:dpi\{\d+\}|bg[_{]\w+\}?|inline\b|fn_\w+)|&space;")
_DELIMITED = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$(.*)\$|(\\begin\{.*\})")

# The TeX for each MathML element whose children have fixed places.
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
    "binomial": ("{", r" \atop ", "}"),  # MathML writes it as a fraction with no line.
    "mfenced": ("(", ",", ")"),
    "mtable": (r"\begin{matrix}", r" \\ ", r"\end{matrix}"),
    "mtr": ("", " & ", ""),
}
_MATHML_NAMES = frozenset({*_LAYOUTS, *_SEQUENCES, "mi", "mn", "mo", "mtext", "mrow", "mtd", "texatom"})
_GLYPH_CLASS = re.compile(r"\bmjx-c([0-9A-F]{2,5})\b")
_ITALIC_LETTER = re.compile("[\u210e\U0001d434-\U0001d467\U0001d6e2-\U0001d71b]")
_HEIGHT = re.compile(r"translate\([^,]*,\s*(-?\d{1,9})")
_ACCENTS = {"^": "hat", "ˆ": "hat", "¯": "bar", "‾": "bar", "→": "vec", "\u20d7": "vec", "~": "tilde", "˙": "dot"}


def write_maths_as_tex(dom: Dom) -> None:
    """Replace each formula by its TeX: from its source where the page has that, and otherwise from how it is drawn."""
    for node in dom.select(*map("[{}]".format, _ATTRIBUTES)):
        tex = next(filter(None, map(node.attrs.get, _ATTRIBUTES)), "")
        if _is_a_formula(node, tex):
            marks = f"{node.attrs.sget('class')} {node.attrs.sget('display')}"
            _replace(dom, node, tex, display=node.tag == "div" or bool(re.search(r"block|display", marks)))
    for node in dom.tagged("img"):
        url = node.attrs.sget("src")
        if "%5C" in url or ("?" in url and any(sign in url for sign in _DRAWING_SERVICES)):
            _replace(dom, node, _tex_in_url(url), display=False)
    _replace_sources(dom)
    for node in dom.marked("formula_source"):
        remove(node.css(".eqno"))
        if not any(node.iter()) and (found := _DELIMITED.fullmatch(one_line(node.text()))):
            _replace(dom, node, found[found.lastindex or 0], display=found.lastindex in (2, 3, 5))
    for node in dom.select(".katex-html"):
        is_display = any("katex-display" in parent.attrs.sget("class") for parent in ancestors(node, 2))
        _replace(dom, node, _from_katex(node, MAX_DEPTH), display=is_display)
    inner: set[int] = set()  # The parts of the last formula, which may have the same names.
    for node in dom.select("mjx-container, .MathJax, .mjx-chtml"):
        if node.mem_id in inner:
            continue
        inner = ids_of(node.traverse())
        is_display = "display" in node.attrs or "display" in node.attrs.sget("class")
        _replace(dom, node, _from_mathjax(node, "mrow", MAX_DEPTH), display=is_display)


def _replace_sources(dom: Dom) -> None:
    """Write the formulas that come as MathML, a script or an image's alt text, in place of all their other forms."""
    has_scripts = any(script.attrs.sget("type").lower().startswith("math/tex") for script in dom.scripts)
    if has_scripts:
        remove(dom.marked("formula_preview"))
    sources = dom.select('math, script[type^="math/tex"]' if has_scripts else "math")
    wrappers = ids_of(dom.marked("formula_wrapper"))
    for node in sources + dom.marked("formula_image"):
        outer = [node, *(parent for parent in ancestors(node, 5) if parent.mem_id in wrappers)][-1]
        marks = f"{node.attrs.sget('display')} {node.attrs.sget('type')} {outer.attrs.sget('class')}"
        _replace(dom, outer, _tex(node), display=bool(re.search(r"\bblock|[-=_][dD]isplay", marks)))


def _is_a_formula(node: Node, tex: str) -> bool:
    """Tell whether an attribute holds a formula. Pages also use these names as switches, and on whole sections."""
    if tex in ("", "true", "false") or node.css_first("p,td,li,annotation"):
        return False
    typeset = node.css_first(".katex,.MathJax,mjx-math,mjx-container,math,svg,img")
    looks_like_one = typeset is not None or "\\" in tex or not node.text()
    return looks_like_one and node.tag in ("span", "div", "math", "mjx-math", "img")


def _tex_in_url(url: str) -> str:
    """Return the TeX that a service is asked to draw in an image's URL, or ""."""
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


def _from_katex(node: Node, depth: int) -> str:
    """Read a formula that KaTeX has drawn. It stacks a fraction's parts, or two scripts, from the bottom up."""
    if not node.is_element_node or not depth:
        return _escaped(node.text())
    classes = node.attrs.sget("class").split()
    stack = node.css_first(".vlist") if {"mfrac", "msupsub", "sqrt", "op-limits"}.intersection(classes) else None
    parts = [_from_katex(child, depth - 1) for child in (stack or node).iter(include_text=True)]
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
    """Put `tex` between dollar signs in the place of `node`, unless it is empty."""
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
    """Return the TeX of an image, a script or MathML."""
    if node.tag != "math":
        return node.attrs.sget("alt") or node.text()
    annotation = node.css_first('annotation[encoding*="tex" i]:not([encoding^="text" i])')
    return (annotation.text() if annotation else node.attrs.sget("alttext")) or _from_mathml(node, MAX_DEPTH)


def _from_mathml(node: Node, depth: int) -> str:
    tag = node.tag or ""
    inner = children(node)
    if tag.startswith("annotation"):
        return ""
    if not inner or not depth:
        return _token(tag, node.text())
    parts = [_from_mathml(child, depth - 1) for child in inner]
    if tag == "mfrac" and re.fullmatch(r"0[a-z]*", node.attrs.sget("linethickness")):
        tag = "binomial"
    return _lay_out(tag, parts, has_a_long_base=inner[0].tag == "mrow")


def _from_mathjax(node: Node, tag: str, depth: int) -> str:
    """Read a formula that MathJax has drawn, as HTML or SVG. Each drawn part is named after its MathML element."""
    drawn = list(_drawn_parts(node, "", depth))
    if not drawn:
        return _token(tag, _glyphs(node))
    if tag in ("msubsup", "munderover") and len(drawn) == 3:
        # The upper script is drawn before the lower one, unless an SVG's coordinates say otherwise.
        drawn[1:] = sorted((drawn[2], drawn[1]), key=lambda part: _height(part[0]))
    # What stands above a base, and a root's index, are drawn first and belong last. A root's sign is implied.
    drawn.sort(key=lambda part: part[2] in ("over", "root"))
    parts = [_from_mathjax(child, name, depth - 1) for child, name, _ in drawn]
    if tag in ("msqrt", "mroot"):
        parts = [part for part in parts if part != "√"]
    elif tag in ("msubsup", "munderover") and len(parts) == 2:
        tag = "msub" if drawn[1][2] in ("sub", "under") else "msup"
    elif tag == "mfrac" and ((node.tag == "g" and not node.css_first("rect")) or node.css_first("mjx-frac[atop]")):
        tag = "binomial"
    return _lay_out(tag, parts, has_a_long_base=drawn[0][1] in ("mrow", "texatom"))


def _drawn_parts(node: Node, place: str, depth: int) -> Iterator[tuple[Node, str, str]]:
    """Yield the nearest MathML parts within `node`, each with its name and its place, such as "over"."""
    for child in children(node) if depth > 0 else ():
        attributes = child.attrs
        names = attributes.sget("data-mml-node") or (child.tag != "span" and child.tag) or attributes.sget("class")
        name = names.partition(" ")[0].lower().removeprefix("mjx-")
        if name in _MATHML_NAMES:
            yield child, name, place
        else:
            yield from _drawn_parts(child, name if name in ("over", "under", "root", "sub") else place, depth - 1)


def _glyphs(node: Node) -> str:
    """Return the characters of a drawn token. MathJax 3 gives only their code points, in a class or an attribute."""
    codes = [part.attrs.sget("data-c") for part in node.css("[data-c]")]
    codes += [code for part in node.css("[class*=mjx-c]") for code in _GLYPH_CLASS.findall(part.attrs.sget("class"))]
    points = [int(code, 16) for code in codes if re.fullmatch(r"[0-9A-F]{2,5}", code)]
    text = node.text() or "".join(chr(point) for point in points if not 0xD800 <= point <= 0xDFFF)
    return _ITALIC_LETTER.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), text)


def _height(part: Node) -> int:
    moved = _HEIGHT.search(part.attrs.sget("transform"))
    return int(moved[1]) if moved else 0


def _token(tag: str, text: str) -> str:
    """Write a MathML element that holds only text. A name such as "sin" is set off from its neighbours."""
    text = _escaped(text)
    return rf"\text{{{text}}}" if tag == "mtext" and text else f" {text} " if tag == "mi" and text[1:] else text


def _escaped(text: str) -> str:
    return re.sub(r"[{}%#&$]", r"\\\g<0>", one_line(text))


def _lay_out(tag: str, parts: list[str], *, has_a_long_base: bool) -> str:
    """Write the TeX of a MathML element from that of its children."""
    if tag == "mover" and parts[-1] in _ACCENTS:
        return rf"\{_ACCENTS[parts[-1]]}{{{parts[0]}}}"
    if tag in _LAYOUTS:
        if tag.startswith("msu") and has_a_long_base and len(parts[0]) > 1:
            parts[0] = f"{{{parts[0]}}}"
        return _LAYOUTS[tag].format(*(part.strip() for part in parts), "", "", "")
    before, between, after = _SEQUENCES.get(tag, ("", "", ""))
    return before + between.join(parts) + after
