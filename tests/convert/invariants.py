"""What every Document promises about its blocks."""

from websum.core.document import MAX_BLOCK_BYTES


def check_blocks(document):
    text, position = document.markdown, 0
    for block in document.blocks:
        shown = document.block_text(block)
        assert position <= block.start < block.end <= len(text)
        assert not text[position : block.start].strip()
        assert shown.strip()
        assert not shown.startswith("\n") and not shown.endswith("\n")
        assert len(shown.encode()) <= MAX_BLOCK_BYTES
        assert (block.kind == "heading" or bool(document.part_of(block))) == (block.level > 0)
        if frame := block.frame:
            assert frame.start <= block.start and block.end <= frame.end
            assert frame.start <= frame.body_start <= frame.body_end <= frame.end
        position = block.end
    assert not text[position:].strip()
    starts, holders = {block.start for block in document.blocks}, []
    for part in document.parts:
        holders = [holder for holder in holders if holder.end > part.start]
        assert part.name and part.start in starts and part.start < part.end <= len(text)
        assert all(holder.start < part.start and part.end <= holder.end for holder in holders)
        holders.append(part)
    return document


def pieces(document):
    return [(block.kind, document.block_text(block)) for block in check_blocks(document).blocks]
