"""This package reads Word, PowerPoint, Excel, OpenDocument spreadsheets and EPUB.

`word`, `slides` and `books` write HTML for the web page converter. `workbooks` reads cells, `numbers` formats them and
`sheets` writes them as Markdown. Each is imported, with its library, on first use.
"""
