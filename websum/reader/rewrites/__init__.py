"""Better sources for pages whose HTML is mostly chrome: raw files, and public APIs."""

from websum.reader.rewrites.api import RateLimits
from websum.reader.rewrites.table import has_better_source, may_lack_posts, read_better_source, with_sheet_in_query

__all__ = ["RateLimits", "has_better_source", "may_lack_posts", "read_better_source", "with_sheet_in_query"]
