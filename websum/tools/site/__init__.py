"""Finding pages on a site: the one search behind `fetch_url`, `crawl`, `map_site` and deep research.

`search.py` reads the likeliest pages until a question is answered. `index.py` gathers what the site publishes, in the
kinds that `formats.py` lists, and `ordering.py` scores pages by it. `scope.py` says which URLs may be read, and
`visit.py` makes each request. `crawl.py` and `map.py` are the two tools that take a whole site.
"""
