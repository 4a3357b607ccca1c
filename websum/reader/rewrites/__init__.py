"""Better sources for pages that are mostly interface, or that a plain client cannot read: raw files and public APIs.

To add a site, write a function that takes a `Session` and returns a `Download`, and give it a row in `table.py`.
"""

from websum.reader.rewrites.packages import PackageDocs, declared_docs
from websum.reader.rewrites.table import (
    REWRITES,
    Omission,
    Rewrites,
    file_list_url,
    has_better_source,
    omission,
    page_url,
    shortfall_without_source,
)

__all__ = [
    "REWRITES",
    "Omission",
    "PackageDocs",
    "Rewrites",
    "declared_docs",
    "file_list_url",
    "has_better_source",
    "omission",
    "page_url",
    "shortfall_without_source",
]
