"""The kinds of value that settings take, read as people really type them."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
)


def lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def split_list(value: object) -> object:
    """Read `a, b`, `a b` and `["a", "b"]` alike."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if re.match(r'\s*\[\s*["\]]', value) else re.findall(r"[^\s,;]+", value)


def as_domain(text: str) -> str:
    """The host in a domain, a `*.` pattern or a whole URL, in the ASCII form that requests use."""
    text = text.strip().lower()
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_address(text))
    host = (urlsplit(text if "://" in text else f"//{text}").hostname or "").lstrip("*").strip(".")
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    if not re.fullmatch(r"[\w.:-]+", host):
        raise ValueError("expected a domain such as example.com")
    return host


def as_endpoint(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.lower() in ("off", "none", "false"):
        return None
    url = value if "://" in value else f"http://{value}"
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an http(s) URL, or off")
    return parts._replace(path=parts.path.rstrip("/"), fragment="").geturl()


def as_api_root(url: str | None) -> str | None:
    if url is None:
        return None
    parts = urlsplit(url)
    return parts._replace(path=parts.path.removesuffix("/chat/completions") if parts.path else "/v1").geturl()


def as_private_entry(text: str) -> str:
    text = text.strip().lower()
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        if re.fullmatch(r"[\da-f.:]+/\d+", text):
            raise ValueError("expected a host, an address or a CIDR range such as 10.0.0.0/8") from None
        return as_domain(text)
    return text


def from_json(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


def header_safe(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("only printable ASCII can be sent in a header")
    return text


def _header_safe_secret(secret: SecretStr) -> SecretStr:
    header_safe(secret.get_secret_value())
    return secret


def as_country(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2}", text):
        raise ValueError("expected a two-letter country code such as DE")
    return text.upper()


def _without_separators(value: object) -> object:
    return value.replace(",", "") if isinstance(value, str) and re.fullmatch(r"\d{1,3}(,\d{3})+", value) else value


Lowered = BeforeValidator(lowered)
Listed = BeforeValidator(split_list)
Count = Annotated[int, BeforeValidator(_without_separators)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Secret = Annotated[SecretStr, AfterValidator(_header_safe_secret)]
Endpoint = Annotated[str | None, BeforeValidator(as_endpoint)]
Domain = Annotated[str, AfterValidator(as_domain)]
Names = Annotated[tuple[Annotated[str, Lowered], ...], Listed]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
ExistingPath = Annotated[UserPath, AfterValidator(_existing)]
Provider = Annotated[Literal["ddgs", "searxng", "brave", "tavily"], Lowered]
