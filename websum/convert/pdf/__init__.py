"""This package turns a PDF into Markdown. `writing._paragraphs` lists the steps.

`reading` gets lines of words from PDFium, helped by `graphics`, `overflow`, `raised` and `bidi`. `grids` finds ruled
tables, `tables` unruled ones, and `numeric_tables` the whole of a table of numbers; all three use `rows`. `margins`
thins out running headers, and `paragraphs` orders and gathers the rest. `layout` has the types that they share.

In this package a "figure" is a number and never a picture, and a "rule" is a drawn line.
"""
