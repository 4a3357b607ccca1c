"""This package turns a PDF into Markdown. `writing._paragraphs` lists the steps.

`reading` gets lines of words from PDFium, helped by `graphics`, `overflow`, `raised` and `bidi`. `grids`, `tables` and
`figures` find the tables, with `rows`. `margins` thins out running headers, and `paragraphs` orders and gathers the
rest. `layout` has the types that they share.
"""

from websum.convert.pdf.writing import pdf_document

__all__ = ["pdf_document"]
