"""This module writes what Word and PowerPoint share as HTML: text in drawings, formulas, charts and SmartArt."""

from __future__ import annotations

import html
import re
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import zip_longest

from websum.convert.office.numbers import NUMBER, is_date_format, shown
from websum.convert.office.package import Package, Relations, Xml, attribute, element, integer, name_of, text_of

_SYMBOL_FONTS = ("Symbol", "Wingdings", "Webdings")
_FIRST_SYMBOL = 0xF000  # A character of such a font is stored as its code, or as its code plus this.

# These are Office's formulas as TeX. Each name in braces is a child element.
_FORMULAS = {
    "f": r"\frac{{{num}}}{{{den}}}",
    "noBar": r"{{{num} \atop {den}}}",
    "sSup": "{e}^{{{sup}}}",
    "sSub": "{e}_{{{sub}}}",
    "sSubSup": "{e}_{{{sub}}}^{{{sup}}}",
    "sPre": "{{}}_{{{sub}}}^{{{sup}}}{e}",
    "rad": r"\sqrt[{deg}]{{{e}}}",
    "nary": "{chr}_{{{sub}}}^{{{sup}}} {e}",
    "limLow": "{e}_{{{lim}}}",
    "limUpp": "{e}^{{{lim}}}",
    "func": "{fName} {e}",
    "acc": "{e}{chr}",
    "bar": r"\overline{{{e}}}",
}
_LAST_DAY = 2_900_000  # Dates are counted in days, and end with the year 9999.
_MAX_DEPTH = 10  # The items of a diagram that lie deeper are listed at this depth.


def in_unicode(text: str, font: str) -> str:
    """Return the characters that a text shows in its font. In the Symbol font, "m" is a μ."""
    if not font.startswith(_SYMBOL_FONTS):
        return text
    from mammoth.docx.dingbats import dingbats

    return "".join(chr(dingbats.get((font, ord(sign) % _FIRST_SYMBOL), ord(sign))) for sign in text)


def paragraph_html(paragraph: Xml, relations: Relations) -> str:
    """Write the runs of a paragraph in a slide, a chart or SmartArt."""
    return "".join(_run_html(run, relations) for run in paragraph)


def line_html(holder: Xml | None) -> str:
    """Write all the paragraphs within an element on one line, without their links."""
    paragraphs = holder.iter("{*}p") if holder is not None else ()
    return " ".join(paragraph_html(paragraph, {}) for paragraph in paragraphs).replace("<br>", " ").strip()


def _run_html(run: Xml, relations: Relations) -> str:
    if name_of(run) == "br":
        return "<br>"
    if (maths := run.find(".//{*}oMath")) is not None:
        return f'<math alttext="{html.escape(formula(maths))}"></math>'
    font, symbol_font = (attribute(run.find(f"{{*}}rPr/{{*}}{name}"), "typeface") for name in ("latin", "sym"))
    text = re.sub("[\uf000-\uf0ff]+", lambda symbols: in_unicode(symbols[0], symbol_font), run.findtext("{*}t") or "")
    text, properties = html.escape(in_unicode(text, font)), run.find("{*}rPr")
    if (raised := attribute(properties, "baseline")) not in ("", "0"):
        text = f"<sub>{text}</sub>" if raised.startswith("-") else f"<sup>{text}</sup>"
    if attribute(properties, "strike") not in ("", "noStrike"):
        text = f"<s>{text}</s>"
    kind, target = relations.get(attribute(run.find("{*}rPr/{*}hlinkClick"), "id"), ("", ""))
    return f'<a href="{html.escape(target)}">{text}</a>' if kind == "hyperlink" else text


def formula(node: Xml) -> str:
    """Write one of Office's formulas as TeX."""
    name = name_of(node)
    if name == "t":
        return node.text or ""
    inner = [(name_of(child), formula(child)) for child in node if not name_of(child).endswith("Pr")]
    signs = {name_of(sign): attribute(sign, "val") for sign in node.iterfind(f"{{*}}{name}Pr/*")}
    if template := _FORMULAS.get("noBar" if signs.get("type") == "noBar" else name):
        sign = signs.get("chr", "\u0302" if name == "acc" else "∫")  # An accent is a hat unless it says otherwise.
        values = dict.fromkeys(re.findall(r"\{(\w+)\}", template), "") | {"chr": sign}
        return re.sub(r"[_^]\{\}|(?<=\\sqrt)\[\]", "", template.format_map(values | dict(inner)))
    texts = [text for _, text in inner]
    if name == "d":
        text = signs.get("begChr", "(") + signs.get("sepChr", "|").join(texts) + signs.get("endChr", ")")
        is_binomial = len(node.findall("{*}e/{*}f")) == 1 and not node.findall("{*}e/{*}r")
        return re.sub(r"^\(\{(.*) \\atop (.*)\}\)$", r"\\binom{\1}{\2}", text) if is_binomial else text
    return {"mr": " & ", "m": r" \\ ", "eqArr": r" \\ "}.get(name, "").join(texts)


def drawing_html(reference: Xml, package: Package, relations: Relations) -> str:
    """Write the chart or SmartArt that the child of a `graphicData` element refers to. Anything else gives ""."""
    kind, path = relations.get(attribute(reference, "dm") or attribute(reference, "id"), ("", ""))
    if kind not in ("chart", "diagramData") or path not in package.parts:
        return ""
    root = package.xml(path)
    del package.parts[path]  # A file that shows one part many times would multiply its size.
    return _chart_html(root) if kind == "chart" else _diagram_html(root)


def _chart_html(chart: Xml) -> str:
    """Write a chart as a table of the values that it plots, which every kind of chart keeps in the same way."""
    is_from_1904 = (system := chart.find("{*}date1904")) is not None and system.get("val", "1") in ("1", "true")
    epoch = datetime(1904, 1, 1) if is_from_1904 else datetime(1899, 12, 30)

    def points(series: Xml, *names: str) -> dict[int, str]:
        holders = [holder for holder in series if name_of(holder) in names]
        found = [(point, holder.findtext(".//{*}formatCode")) for holder in holders for point in holder.iter("{*}pt")]
        return {integer(point.get("idx", "")): _point(point, code, epoch) for point, code in reversed(found)}

    columns: list[list[str]] = []
    labels = None
    for series in chart.iter("{*}ser"):
        categories, values = points(series, "cat", "xVal"), points(series, "val", "yVal")
        places = sorted(categories.keys() | values.keys())
        if labels != (labels := ["", *(categories.get(place, "") for place in places)]):
            columns.append(labels)
        columns.append([series.findtext("{*}tx//{*}v") or "", *(values.get(place, "") for place in places)])
    title = line_html(chart.find("{*}chart/{*}title"))
    rows = [[element("td", text) for text in row] for row in zip_longest(*columns, fillvalue="")]
    return f"<p>Chart: {title}</p>{table_html(rows)}"


def _point(point: Xml, number_format: str | None, epoch: datetime) -> str:
    """Write one label or value of a chart. Only numbers have a format, and it tells a date from a count of days."""
    text = text_of(point)
    if number_format is None or not NUMBER.fullmatch(text):
        return text
    number_format, number = point.get("formatCode", number_format), float(text)
    if is_date_format(number_format) and 0 <= number < _LAST_DAY:
        moment = epoch + timedelta(seconds=round(number * 86_400))
        return shown(moment if re.search("[yd]", number_format, re.IGNORECASE) or number >= 1 else moment.time())
    return shown(number, number_format)


def _diagram_html(model: Xml) -> str:
    """Write SmartArt as a list that is nested and ordered as its boxes are."""
    texts = {point.get("modelId", ""): line_html(point) for point in model.iterfind("{*}ptLst/{*}pt")}
    children: dict[str, list[str]] = defaultdict(list)
    for link in sorted(model.iterfind("{*}cxnLst/{*}cxn"), key=lambda link: integer(link.get("srcOrd", ""))):
        if link.get("type", "parOf") == "parOf":
            children[link.get("srcId", "")].append(link.get("destId", ""))

    def items(name: str, depth: int) -> str:
        if name not in texts:
            return ""
        text = texts.pop(name)  # Each box is written once, even if links form a circle.
        inner = "".join([items(child, depth + 1) for child in children[name] if depth < _MAX_DEPTH])
        return f"<li>{text}{inner and f'<ul>{inner}</ul>'}</li>" if text else inner

    nested = {child for names in children.values() for child in names}
    return f"<ul>{''.join([items(name, 0) for name in sorted(texts, key=nested.__contains__)])}</ul>"


def table_html(rows: list[list[str]]) -> str:
    """Join cells into a table whose first row is its header. One group holds all rows, so a header can span down."""
    header, *body = ("<tr>" + "".join(row) for row in rows or [[]])
    return "<table>" + re.sub("(</?)td", r"\1th", header) + "".join(body) + "</table>"
