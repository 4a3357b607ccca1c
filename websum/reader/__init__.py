"""From a URL or a ref to a Document: reusing a saved copy, or downloading, converting and saving.

Start with `Reader._read_url` in `reader.py`, which is the main path. `fetcher.py` gets the bytes for it.
"""
