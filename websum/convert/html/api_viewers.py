"""Finds the OpenAPI description behind a viewer such as Swagger UI, Redoc, RapiDoc or Scalar.

A viewer draws its page with scripts, and folds most of it away. The description has all of it, and needs no browser.
"""

from __future__ import annotations

import contextlib
import json
import re
import textwrap
from collections.abc import Iterator
from itertools import islice

from websum.convert.html.dom import Dom, json_values
from websum.convert.html.metadata import encodable

_MAX_VALUES = 20  # The places in one script where a description is looked for.
_MAX_DEPTH = 3  # Redoc keeps its description under `spec.data`.
_MAX_START_UP_SCRIPT = 50_000  # A script with more characters is the viewer's own code, with example addresses.

# The attribute that holds the description's URL, for each element that may have one.
_URL_ATTRIBUTES = {
    "[spec-url]": "spec-url",
    "[apidescriptionurl]": "apidescriptionurl",
    "#api-reference[data-url]": "data-url",
    "#swagger-ui[data-url]": "data-url",
    "link[rel=service-desc]": "href",
}
_STARTS_A_VIEWER = re.compile(r"SwaggerUI|swaggerUi|Redoc\.init|createApiReference")
QUOTED_URL = r"""["'`]([^"'`\s]{1,2000})["'`]"""
_URL_IN_SCRIPT = re.compile(rf"""(?:Redoc\.init\(|\b(?:url|[sS]pec_?[uU]rl|swaggerUrl)["']?\s*[:=])\s*{QUOTED_URL}""")
# Springdoc leaves Swagger UI's example URL in the script, and serves its settings below the real description's URL.
_SPRINGDOC = re.compile(r"""configUrl["']?\s*:\s*["']([^"'\s]{1,2000})/swagger-config["']""")
_NAMES_ITS_FORMAT = re.compile(r"""(?:openapi|swagger)\\?["']?\s*:\s*\\?["']?\d""")
_YAML_DESCRIPTION = re.compile(r"""(?m)^(?:openapi|swagger): ["']?\d""")
_VALUE_START = re.compile(r"""(?:^|=|\b(?:spec|swaggerDoc|content)["']?\s*:|\(|,)\s*(?=\{\s*"|"\{|"openapi:)""")


def description_in_page(dom: Dom) -> str:
    """Return the description that the page or its start-up script holds, as JSON or YAML, or else ""."""
    for code in _codes(dom):
        if not _NAMES_ITS_FORMAT.search(code):
            continue
        if _YAML_DESCRIPTION.match(yaml := textwrap.dedent(code).strip()):
            return yaml
        for value in json_values(code, (start.end() for start in islice(_VALUE_START.finditer(code), _MAX_VALUES))):
            with contextlib.suppress(ValueError, RecursionError):
                if found := _description_in(value, _MAX_DEPTH):
                    return encodable(found)
    return ""


def description_urls(dom: Dom) -> Iterator[str]:
    """Yield the addresses of the descriptions that a viewer is told to show, as the page writes them."""
    for selector, attribute in _URL_ATTRIBUTES.items():
        yield from (node.attrs.sget(attribute) for node in dom.tree.css(selector))
    codes = [code for code in _codes(dom) if len(code) < _MAX_START_UP_SCRIPT]
    settings = [node.attrs.sget("data-configuration") for node in dom.tree.css("#api-reference")]
    for code in settings + [code for code in codes if _STARTS_A_VIEWER.search(code)]:
        urls = _SPRINGDOC.findall(code) or _URL_IN_SCRIPT.findall(code)
        yield from (url.replace("\\/", "/") for url in urls if "${" not in url)


def _codes(dom: Dom) -> Iterator[str]:
    """Yield the texts in which a viewer may be given its description."""
    for script in dom.scripts:
        yield from (script.text(), script.attrs.sget("data-configuration"), dom.linked_text(script, "src"))


def _description_in(value: object, depth: int) -> str:
    """Return the description that `value` is, or holds at most `depth` levels down, or else ""."""
    if isinstance(value, str):
        if value.startswith("{") and _NAMES_ITS_FORMAT.search(value):
            return _description_in(json.loads(value), depth)
        return value if _YAML_DESCRIPTION.match(value) else ""
    if not isinstance(value, dict):
        return ""
    if value.keys() & {"openapi", "swagger"} and value.keys() & {"paths", "webhooks", "components"}:
        return json.dumps(value, ensure_ascii=False)
    return next(filter(None, (_description_in(inner, depth - 1) for inner in value.values())), "") if depth else ""
