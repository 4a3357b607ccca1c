"""A URL or a ref to a Document: reuse, download, convert and save."""
