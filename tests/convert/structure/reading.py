from tests.convert.invariants import check_blocks
from websum.convert import convert
from websum.core.download import Download


def read(name, text, content_type="text/plain"):
    return check_blocks(convert(Download(f"https://example.com/{name}", text.encode(), content_type)))


def outline(document):
    return [(block.level, document.heading_text(block)) for block in document.blocks if block.level]


def parts(document):
    return {part.name: document.markdown[part.start : part.end] for part in document.parts}
