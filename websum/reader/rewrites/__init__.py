"""Better sources for pages whose HTML is mostly chrome: raw files, and public APIs."""

from websum.reader.rewrites.table import has_better_source, read_better_source, with_sheet_in_query

__all__ = ["has_better_source", "read_better_source", "with_sheet_in_query"]
