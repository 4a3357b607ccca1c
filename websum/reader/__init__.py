"""From a URL or a ref to a Document: reusing a saved copy, or downloading, converting and saving.

Start with `Reader._read_url` in `reader.py`, which is the main path. `fetcher.py` gets the bytes for it, and
`reading.py` has what goes in and what comes out. These words recur:

    target   a URL to get, with the key under which it is saved
    source   what is saved of a download; a "better source" is a raw file or an API that is read in place of a page
    view     a selector, an exclusion and a format; each view of a source is a document of its own
    copy     what the store holds for one view: its page, its source, or both
    wall     what a site shows in place of a page, such as a bot check or a sign-in form
    lead     a URL at which a page without content says that its content is
    echo     a secret of the request that the site's answer repeats
"""
