"""CPU time of finding blocks, beside markdown-it-py, and of reading PDFs, beside PDFium's own plain text.

python -m benchmarks.formats [FOLDER_OF_PDFS]
"""

import sys
import time
from pathlib import Path

import pypdfium2
from markdown_it import MarkdownIt

from websum.convert import convert
from websum.convert.markdown import markdown_blocks
from websum.core.download import Download

SECTION = (
    "## Station {0}\n\nReading {0} was [taken](https://example.com/r/{0}) with `gauge({0})` at dawn.\n\n"
    "1. depth {0}\n   - low\n2. flow {0}\n\n```\ngauge({0})\n.read()\n```\n\n| a | b |\n|---|---|\n| {0} | 2 |\n\n"
)


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def plain_text(body):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(body)]


def main(folder=None):
    blocks_only = MarkdownIt("commonmark").enable("table").disable("inline")
    for sections in (2_000, 20_000):
        markdown = "".join(map(SECTION.format, range(sections)))
        ours, theirs = cpu_seconds(markdown_blocks, markdown), cpu_seconds(blocks_only.parse, markdown)
        print(f"blocks={sections * 5} websum_s={ours:.2f} markdown_it_s={theirs:.2f}")
    if folder:
        bodies = [path.read_bytes() for path in sorted(Path(folder).glob("*.pdf"))]
        pages = sum(len(pypdfium2.PdfDocument(body)) for body in bodies)
        ours = sum(cpu_seconds(convert, Download("file:///a.pdf", body)) for body in bodies)
        theirs = sum(cpu_seconds(plain_text, body) for body in bodies)
        print(f"pages={pages} websum_ms={ours / pages * 1000:.1f} pdfium_ms={theirs / pages * 1000:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
