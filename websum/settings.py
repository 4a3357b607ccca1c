"""Every setting, declared once in `Settings`. A flag wins over the environment, and that over `websum.toml`.

Before the class stand the kinds of value that settings take, read as people really type them. After it stand the
functions that collect the values from their sources.
"""

from __future__ import annotations

import contextlib
import difflib
import ipaddress
import json
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
)

from websum.core.errors import SettingsError
from websum.version import VERSION

MIN_TOKENS = 100  # Below this, a fence and the next call leave no room for the page.
NO_KEY = "no-key-required"
FREE_FORM = ("extra_body", "host_headers")  # The values in these settings may be anything, secrets included.
# In websum.toml these are relative to that file, since the working directory may be an untrusted checkout.
_FILES_TO_READ = ("prompt_file", "instructions_file", "ca_bundle")
# The headers that never hold a secret.
_PUBLIC_HEADER = re.compile(
    r"(?i)accept.*|user-agent|referer|origin|host|content-.*|cache-control|sec-.*|x-requested-with|.*version"
)
# These also answer without the WEBSUM_ prefix, as in the npm websum-mcp. Clients pass the user's whole environment
# along, so such a bare variable may be another program's.
UNPREFIXED = (
    "base_url",
    "api_key",
    "model_name",
    "max_tokens",
    "max_context_length",
    "request_timeout",
    "summarizer_timeout",
    "max_payload_size",
    "user_agent",
)


def lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def split_list(value: object) -> object:
    """Read `a, b`, `a b` and `["a", "b"]` alike."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if re.match(r'\s*\[\s*["\]]', value) else re.findall(r"[^\s,;]+", value)


def _as_domain(text: str) -> str:
    """Return the host in a domain, a `*.` pattern or a whole URL, in the ASCII form that requests use."""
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


def _as_endpoint(value: object) -> object:
    """Return a server's URL with a scheme and no final slash, or None for `off`."""
    if not isinstance(value, str):
        return value
    if value.lower() in ("off", "none", "false"):
        return None
    url = value if "://" in value else f"http://{value}"
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an http(s) URL, or off")
    return parts._replace(path=parts.path.rstrip("/"), fragment="").geturl()


def _as_api_root(url: str | None) -> str | None:
    """Return the root of an OpenAI-compatible API, given its bare host or its chat endpoint."""
    if url is None:
        return None
    parts = urlsplit(url)
    return parts._replace(path=parts.path.removesuffix("/chat/completions") if parts.path else "/v1").geturl()


def _as_private_entry(text: str) -> str:
    """Return an address or a CIDR range as it is, and anything else as a host."""
    text = text.strip().lower()
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        if re.fullmatch(r"[\da-f.:]+/\d+", text):
            raise ValueError("expected a host, an address or a CIDR range such as 10.0.0.0/8") from None
        return _as_domain(text)
    return text


def _from_json(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


def _header_safe(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("only printable ASCII can be sent in a header")
    return text


def _header_safe_secret(secret: SecretStr) -> SecretStr:
    _header_safe(secret.get_secret_value())
    return secret


def _as_country(text: str) -> str:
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
Endpoint = Annotated[str | None, BeforeValidator(_as_endpoint)]
Domain = Annotated[str, AfterValidator(_as_domain)]
Names = Annotated[tuple[Annotated[str, Lowered], ...], Listed]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
ExistingPath = Annotated[UserPath, AfterValidator(_existing)]
Provider = Annotated[Literal["ddgs", "searxng", "brave", "tavily"], Lowered]


def _about(description: str, default: Any = None, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Settings(BaseModel):
    """All of websum's settings. `Settings.load()` reads the environment and the config file, `Settings()` neither."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, protected_namespaces=())
    _sources: dict[str, str] = PrivateAttr({})
    _ignored: tuple[tuple[str, str], ...] = PrivateAttr(())

    # Replies
    max_tokens: Count = _about("The most tokens in a whole reply. A longer page is excerpted.", 4096, ge=MIN_TOKENS)
    deep_links: bool = _about("Show each passage with a link to its place in the source.", False)
    response_format: Annotated[Literal["concise", "detailed"], Lowered] = _about(
        "The default detail of research replies: `concise` or `detailed`.", "concise"
    )

    # Model
    base_url: Annotated[Endpoint, AfterValidator(_as_api_root)] = _about(
        "OpenAI-compatible endpoint. Without it, or with `off`, the built-in ranker chooses."
    )
    api_key: Secret = _about("Sent to `BASE_URL` alone.", SecretStr(NO_KEY))
    model_name: str = _about("The model to ask.", "gpt-oss-20b")
    max_context_length: Count = _about("The model's window. A smaller one reported by its server wins.", 131072, ge=512)
    summarizer_timeout: Seconds | None = _about(
        "Seconds for all model calls of one reply. Unset: 600, or 25 if the MCP client asks for no progress."
    )
    prompt_file: ExistingPath | None = _about("Replaces the excerpt prompt. It holds `{context}` and `{document}`.")
    extra_body: Annotated[dict[str, Any], BeforeValidator(_from_json)] = _about(
        'JSON fields added to each model request, such as `{"reasoning_effort": "low"}`.', {}
    )
    model_input_tokens: Count | None = _about(
        "Show the model only the likeliest N tokens in one call. Unset: a call sends at most 131,072.", ge=MIN_TOKENS
    )
    model_parallel: int = _about("Model requests at once.", 1, ge=1, le=64)

    # Semantic tier
    rerank_model: str | None = _about(
        "A cross-encoder's hub name or folder, or the model to ask of `WEBSUM_RERANK_URL`."
    )
    rerank_url: Endpoint = _about("A `/v1/rerank` endpoint.")
    embeddings_url: Endpoint = _about("A `/v1/embeddings` endpoint, for hybrid retrieval.")
    embeddings_model: str | None = _about(
        "An embedding model's hub name or folder, or the model to ask of `WEBSUM_EMBEDDINGS_URL`."
    )
    semantic_api_key: Secret | None = _about("Sent to the two endpoints above, and nowhere else.")

    # Downloads
    request_timeout: Seconds = _about("Seconds for a whole download, redirects and retries included.", 10)
    max_payload_size: float = _about("Megabytes after decompression.", 10, gt=0, allow_inf_nan=False)
    user_agent: Annotated[str, AfterValidator(_header_safe)] = _about(
        "Sent with each download.", f"Mozilla/5.0 (compatible; websum/{VERSION})"
    )
    allow_private: Annotated[tuple[Annotated[str, AfterValidator(_as_private_entry)], ...], Listed] = _about(
        "Hosts, addresses or CIDR ranges exempt from the private-address block.", ()
    )
    allowed_domains: Annotated[tuple[Domain, ...], Listed] = _about("Read only these, and their subdomains.", ())
    blocked_domains: Annotated[tuple[Domain, ...], Listed] = _about("Never read these, or their subdomains.", ())
    host_headers: Annotated[dict[Domain, dict[str, Secret]], BeforeValidator(_from_json)] = _about(
        'Headers sent to one host alone: `{"docs.example.com": {"Authorization": "Bearer …"}}`.', {}
    )
    ca_bundle: ExistingPath | None = _about("Certificates to trust in place of the system's.")
    robots: Annotated[Literal["unnamed", "all"], Lowered] = _about(
        "Which pages obey robots.txt: `unnamed` (those the caller did not name) or `all`.", "unnamed"
    )
    rewrites: bool = _about("Read a better source where one is known, such as a raw file for a GitHub page.", True)
    github_token: Secret | None = _about("Lifts GitHub's limit of 60 requests an hour, and opens private repositories.")
    stack_exchange_key: Secret | None = _about("Lifts Stack Exchange's limit from 300 requests a day to 10,000.")
    follow: bool = _about(
        "Let `fetch_url` search a page's site when the page does not answer, or does not exist.", True
    )
    follow_requests: int = _about("Requests at most for one such search.", 30, ge=1)
    follow_seconds: Seconds = _about("Seconds at most for one such search.", 8)
    convert_timeout: Seconds = _about("Seconds for converting one page.", 60)
    browser: Annotated[Literal["auto", "never", "always"], Lowered] = _about(
        "When to render with a browser: `auto`, `never` or `always`.", "auto"
    )
    browser_path: str | None = _about("The Chromium to start, when it is not on PATH.")
    browser_cdp_url: str | None = _about("A running browser's CDP endpoint, in place of starting Chromium.")

    # Store
    store: bool = _about("`off` keeps pages in memory only.", True)
    data_dir: UserPath | None = _about("The store's folder. Unset: the user's data folder.")
    workspace: Annotated[str, Lowered] = _about("Names a separate store.", "default", pattern=r"^\w[\w.-]{0,63}$")
    max_age: float = _about("Seconds for which a saved copy serves before it is revalidated.", 900, ge=0)
    max_sources_size: float = _about(
        "Megabytes of downloaded files kept beside their text. The oldest go first.", 256, ge=0, allow_inf_nan=False
    )
    offline: bool = _about("Serve saved copies and download nothing.", False)
    store_authenticated: bool = _about("Also save pages that were fetched with credentials.", False)

    # Search
    search_providers: Annotated[tuple[Provider, ...], Listed] = _about(
        "The order to fall back through. Unset: those configured, or else `ddgs`.", ()
    )
    searxng_url: Endpoint = _about("A SearXNG instance with `json` in its `search.formats`.")
    brave_api_key: Secret | None = _about("Turns on Brave Search.")
    tavily_api_key: Secret | None = _about("Turns on Tavily.")
    user_location: Annotated[str, AfterValidator(_as_country)] | None = _about("Country for searches, such as `DE`.")
    search_language: Annotated[str, Lowered] | None = _about("Language for searches, such as `de`.")
    sessions: bool = _about("Keep citation numbers stable from call to call.", True)

    # Markets
    contact_email: str | None = _about(
        "Sent to the SEC and Wikimedia, which ask for it.", pattern=r"^[!-?A-~]+@[\w.-]+$"
    )
    market_gray: bool = _about("Turns on the market sources whose terms do not clearly allow this use.", False)
    market_disabled: Names = _about("Market sources never to call.", ())

    # MCP server
    tools: Names = _about("The tools to list: names, `all` (all but markets) or `markets`.", ("fetch_url",))
    tool_alias: str | None = _about("Lists `fetch_url` under this name, such as `webfetch`.", pattern=r"^[\w-]{1,64}$")
    max_uses: Count | None = _about("Calls answered before every further one gets an error.", ge=0)
    max_tokens_ceiling: Count | None = _about("The most that a call's `max_tokens` may ask for.", ge=MIN_TOKENS)
    deadline_ceiling: Seconds | None = _about("The most seconds that a call's `deadline` may ask for.")
    structured: Annotated[Literal["off", "slim", "full"], Lowered] = _about(
        "`full` adds the JSON envelope as `structuredContent`; `slim` leaves out empty and diagnostic fields.", "off"
    )
    instructions: bool = _about("Send the server's instructions to the client.", True)
    instructions_file: ExistingPath | None = _about("Replaces the server's instructions.")
    host: str = _about("The address that `serve --http` binds.", "127.0.0.1")
    port: int = _about("The port that `serve --http` listens on.", 3333, ge=0, le=65535)
    token: Secret | None = _about("The bearer token that HTTP clients must send.")
    allow_remote: bool = _about("Allows binding beyond loopback, with a token.", False)
    allowed_hosts: Names = _about("Further names accepted in the Host header.", ())
    allowed_origins: Names = _about("Browser origins that may call the HTTP server.", ())
    max_concurrent_calls: int = _about("HTTP calls at once; more are refused.", 64, ge=1)

    @classmethod
    def load(cls, config: str | Path | None = None, **flags: object) -> Settings:
        """Merge every source. A flag that is None was not given."""
        file = _from_file(config)
        explicit = _from_environment("WEBSUM_", cls.model_fields)
        explicit |= {name: Given("flag", name, value) for name, value in flags.items() if value is not None}
        bare = _from_environment("", (name for name in UNPREFIXED if name not in explicit))
        ignored = _drop_foreign(bare, explicit, file)
        settings = cls._validated(file | bare | explicit)
        settings._ignored = tuple(ignored)
        return settings

    @classmethod
    def _validated(cls, given: Mapping[str, Given]) -> Settings:
        """Return the settings, or raise a SettingsError that names the first bad one as the user wrote it."""
        try:
            settings = cls.model_validate({name: each.value for name, each in given.items()})
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            name = str(problem["loc"][0])
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if problem["type"] == "extra_forbidden":
                close = difflib.get_close_matches(name, cls.model_fields, 1)
                reason = "no such setting" + "".join(f"; did you mean {match}" for match in close)
            raise SettingsError("bad_setting", f"{given[name].label}: {reason}.", "Correct or unset it.") from None
        settings._sources = {name: each.source for name, each in given.items()}
        return settings

    def source_of(self, name: str) -> str | None:
        """Return the `Given.source` of a setting that was loaded."""
        return self._sources.get(name)

    @property
    def ignored(self) -> tuple[tuple[str, str], ...]:
        """Why each unused bare variable was left out, and what to do if it was meant for websum."""
        return self._ignored

    @property
    def doubts_base_url(self) -> bool:
        """Whether BASE_URL may be another program's. If so, it gets no key and no page until it has listed models."""
        return (
            bool(self.base_url) and self.source_of("base_url") == "bare variable" and "model_name" not in self._sources
        )

    @property
    def has_semantic_tier(self) -> bool:
        return bool(self.rerank_model or self.rerank_url or self.embeddings_model or self.embeddings_url)

    @property
    def store_folder(self) -> Path:
        from platformdirs import user_data_path

        return self.data_dir or user_data_path("websum", appauthor=False)

    def private_headers(self) -> list[tuple[str, str, SecretStr]]:
        """Return the host, name and value of each of `host_headers` that may hold a secret."""
        return [
            (host, name.strip(), value)
            for host, headers in self.host_headers.items()
            for name, value in headers.items()
            if not _PUBLIC_HEADER.fullmatch(name.strip())
        ]

    def redact(self, text: str) -> str:
        """Remove every configured secret, for text that another program wrote."""
        held = [value for _, value in self if isinstance(value, SecretStr)]
        held += [value for _, _, value in self.private_headers()]
        secrets = {secret.get_secret_value() for secret in held} - {NO_KEY}
        secrets |= {secret.split()[-1] for secret in secrets if secret.strip()}  # The token in "Bearer token".
        endpoints = [value for name, value in self if name.endswith("_url") and value]
        parameters = {parameter for url in endpoints for parameter in url.partition("?")[2].split("&")}
        secrets |= {parameter for parameter in parameters if not parameter.startswith("api-version=")}
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= 4:  # Shorter ones are placeholders, and would match ordinary words.
                text = text.replace(secret, "***")
        return re.sub(r"(?<=://)[^/\s]+@", "", text)  # A login ends at the last @, as a password may hold one.


class Given(NamedTuple):
    """A setting's value as it was written, and where."""

    source: Literal["flag", "variable", "bare variable", "file"]
    label: str
    value: object


def variable_names(name: str) -> tuple[str, ...]:
    """Return the environment variables of a setting, the winner first."""
    return (f"WEBSUM_{name.upper()}", *([name.upper()] if name in UNPREFIXED else []))


def default_config_path() -> Path:
    from platformdirs import user_config_path

    return user_config_path("websum", appauthor=False) / "websum.toml"


def _from_environment(prefix: str, names: Iterable[str]) -> dict[str, Given]:
    return {
        name: Given("variable" if prefix else "bare variable", variable, value)
        for name in names
        if (value := os.environ.get(variable := prefix + name.upper(), "").strip())
    }


def _drop_foreign(bare: dict[str, Given], explicit: dict[str, Given], file: dict[str, Given]) -> list[tuple[str, str]]:
    """Remove what is likely another program's, and keep each key with its own server. Return `Settings.ignored`."""
    ignored = []

    def drop(name: str, reason: str) -> None:
        variable = bare.pop(name).label
        ignored.append((f"{variable} is ignored: {reason}", f"If it is meant for websum, set WEBSUM_{variable}."))

    for name, given in list(bare.items()):
        try:
            Settings._validated({name: given})
        except SettingsError as error:
            drop(name, error.message.partition(": ")[2])
    if "base_url" in file and "model_name" not in bare | explicit and _host_of(bare.get("base_url")):
        drop("base_url", "the config file has a base_url, and MODEL_NAME is not set.")
    own_host, used_host = _host_of(file.get("base_url")), _host_of((bare | explicit).get("base_url"))
    if own_host and used_host not in ("", own_host) and (key := file.pop("api_key", None)):
        remedy = f"If {used_host} needs a key, set WEBSUM_API_KEY."
        ignored.append((f"{key.label} is ignored: it is the key for {own_host}.", remedy))
    if "api_key" in bare and "base_url" not in bare:
        drop("api_key", "it goes only to a BASE_URL that has no prefix either.")
    return ignored


def _host_of(endpoint: Given | None) -> str:
    """Return the host that a setting names. It is empty for `off`, and for a value that will be refused later."""
    try:
        return urlsplit(str(_as_endpoint(endpoint and endpoint.value) or "")).hostname or ""
    except ValueError:
        return ""


def _from_file(config: str | Path | None) -> dict[str, Given]:
    """Return the settings in the file `config`, or else in the user's own file if there is one."""
    path = Path(config).expanduser() if config else default_config_path()
    if not config and not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises on an unreadable home.
        return {}
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError("bad_config", f"{path}: {error}.", "Correct the file, and save it as UTF-8.") from None
    given = {}
    for key, written in table.items():
        name = key.strip().lower().replace("-", "_").removeprefix("websum_")
        if (value := written.strip() if isinstance(written, str) else written) == "":
            continue
        if name in _FILES_TO_READ and isinstance(value, str):
            value = path.absolute().parent / os.path.expanduser(value)  # noqa: PTH111  Path's raises for ~unknown.
        given[name] = Given("file", f"{key} in {path}", value)
    return given
