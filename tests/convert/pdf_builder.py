"""Small PDFs made from positioned text. `y` counts down from the top of a page of 612 by 792 points."""

import re

FONTS = {"plain": "Helvetica", "bold": "Helvetica-Bold", "code": "Courier", "unicode": "ArialUnicodeMS"}
IMAGE = "q 500 0 0 700 50 50 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q\n"
LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<00><00>]"


def text(words, x=72, y=200, size=10, font="plain", *, invisible=False, turn="1 0 0 1"):
    shown = words.encode("cp1252").hex()
    return f"BT /{font} {size} Tf {3 if invisible else 0} Tr {turn} {x} {792 - y} Tm <{shown}> Tj ET\n"


def lines(*rows, x=72, y=200, size=10, font="plain"):
    return [text(row, x, y + 1.2 * size * index, size, font) for index, row in enumerate(rows)]


def rules(xs, ys):
    """A grid, as one path."""
    level = (f"{xs[0]} {792 - y} m {xs[-1]} {792 - y} l" for y in ys)
    upright = (f"{x} {792 - ys[0]} m {x} {792 - ys[-1]} l" for x in xs)
    return f"0.5 w {' '.join((*level, *upright))} S\n"


def annotation(entries, x, y, width, height=14):
    """Goes among a page's contents. `y` is its top."""
    return f"%annotation <</Type/Annot/Rect[{x} {792 - y - height} {x + width} {792 - y}]{entries}>>\n"


def glyphs(*shown, x=72, y=200):
    """One glyph, 5 points wide, for each of the strings of `build_pdf(glyph_set=…)`, from left to right."""
    return f"BT /mapped 10 Tf 0 Tr 1 0 0 1 {x} {792 - y} Tm <{bytes(65 + index for index in shown).hex()}> Tj ET\n"


def _stream(content):
    return f"<</Length {len(content)}>>\nstream\n{content}\nendstream"


def build_pdf(*pages, info="", trailer="", has_form=False, glyph_set=()):
    fonts = "".join(
        f"/{key}<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>" for key, name in FONTS.items()
    )
    fonts += (
        f"/mapped<</Type/Font/Subtype/Type1/BaseFont/Weir/FirstChar 65/LastChar 126/Widths[{'500 ' * 61}700]"
        f"/ToUnicode {4 + 2 * len(pages)} 0 R>>"
    )
    mapping = " ".join(f"<{65 + at:x}> <{shown.encode('utf-16-be').hex()}>" for at, shown in enumerate(glyph_set))
    later = [_stream(f"begincmap {len(glyph_set)} beginbfchar {mapping} endbfchar endcmap")]
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>", f"<<{info}>>"]
    for content in map("".join, pages):
        resources = f"/MediaBox[0 0 612 792]/Resources<</Font<<{fonts}>>>>"
        found = re.findall("%annotation (.*)", content)
        resources += f"/Annots[{' '.join(f'{4 + 2 * len(pages) + len(later) + at} 0 R' for at in range(len(found)))}]"
        later += found
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(_stream(content))
    objects += later
    if has_form:
        fields = " ".join(f"{number} 0 R" for number, source in enumerate(objects, 1) if source.endswith("/Widget>>"))
        objects[0] = f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{fields}]>>>>"
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, source in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{source}\nendobj\n"
    ending = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R/Info 3 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + ending).encode()
