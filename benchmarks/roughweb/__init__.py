"""A loopback site of ordinary but awkward web behaviour, and what a fetch tool must make of it.

    with RoughWeb(ROUTES) as site:
        for case in CASES:
            text, is_error, seconds = call_the_tool(site.origin + case.path)
            assert not judge(case, text, is_error, seconds)

Expectations assume a 10 s request timeout, a 10 MB payload limit and access to loopback. They fix no output
format. Where a case lists both content and an error or notice, either passes; `strict=True` demands the content.
"""

from benchmarks.roughweb import shapes, wire
from benchmarks.roughweb.case import Case, judge
from benchmarks.roughweb.server import RoughWeb, gzip_of_one_gigabyte

__all__ = ["CASES", "ROUTES", "Case", "RoughWeb", "gzip_of_one_gigabyte", "judge"]

CASES = (*wire.CASES, *shapes.CASES)
ROUTES = {case.path: case.respond for case in CASES} | wire.REDIRECTED
