"""Every setting, declared once. Order: flag, environment, `websum.toml`, default."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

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
from websum.settings.sources import (
    UNPREFIXED,
    Given,
    drop_foreign,
    from_environment,
    from_file,
    variable_names,
)
from websum.settings.values import (
    Count,
    Domain,
    Endpoint,
    ExistingPath,
    Listed,
    Lowered,
    Names,
    Provider,
    Seconds,
    Secret,
    UserPath,
    as_api_root,
    as_country,
    as_private_entry,
    from_json,
    header_safe,
    lowered,
    split_list,
)
from websum.version import VERSION

__all__ = [
    "MIN_TOKENS",
    "NO_KEY",
    "Count",
    "Domain",
    "Listed",
    "Lowered",
    "Settings",
    "lowered",
    "split_list",
    "variable_names",
]

MIN_TOKENS = 100  # Below this, a fence and the next call leave no room for the page.
NO_KEY = "no-key-required"
# The headers that never hold a secret.
_PUBLIC_HEADER = re.compile(
    r"(?i)accept.*|user-agent|referer|origin|host|content-.*|cache-control|sec-.*|x-requested-with|.*version"
)


def _about(description: str, default: Any = None, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Settings(BaseModel):
    """`Settings.load()` reads the environment and the config file; `Settings()` reads neither."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, protected_namespaces=())
    _sources: dict[str, str] = PrivateAttr({})
    _ignored: tuple[tuple[str, str], ...] = PrivateAttr(())

    # Replies
    max_tokens: Count = _about("Above it a page is excerpted. It caps the whole reply.", 4096, ge=MIN_TOKENS)
    deep_links: bool = _about("Show each passage with a link to its place in the source.", False)
    response_format: Annotated[Literal["concise", "detailed"], Lowered] = _about(
        "The default detail of research replies.", "concise"
    )

    # Model
    base_url: Annotated[Endpoint, AfterValidator(as_api_root)] = _about(
        "OpenAI-compatible endpoint. Without it, or with `off`, the built-in ranker chooses."
    )
    api_key: Secret = _about("Sent to `BASE_URL` alone.", SecretStr(NO_KEY))
    model_name: str = _about("The model to ask.", "gpt-oss-20b")
    max_context_length: Count = _about("The model's window. A smaller one reported by its server wins.", 131072, ge=512)
    summarizer_timeout: Seconds | None = _about(
        "Seconds for all model calls of one reply. Unset: 600, or 25 for an MCP client that takes no progress."
    )
    prompt_file: ExistingPath | None = _about("Replaces the excerpt prompt. It holds `{context}` and `{document}`.")
    extra_body: Annotated[dict[str, Any], BeforeValidator(from_json)] = _about(
        'JSON fields added to each model request, such as `{"reasoning_effort": "low"}`.', {}
    )
    model_input_tokens: Count | None = _about(
        "Show the model only the likeliest N tokens in one call. Unset: a call sends at most 131,072.", ge=MIN_TOKENS
    )
    model_parallel: int = _about("Model requests at once.", 1, ge=1, le=64)

    # Semantic tier
    rerank_model: str | None = _about("A cross-encoder's hub name or folder, or the model to ask of `RERANK_URL`.")
    rerank_url: Endpoint = _about("A `/v1/rerank` endpoint.")
    embeddings_url: Endpoint = _about("A `/v1/embeddings` endpoint, for hybrid retrieval.")
    embeddings_model: str | None = _about(
        "An embedding model's hub name or folder, or the model to ask of `EMBEDDINGS_URL`."
    )
    semantic_api_key: Secret | None = _about("Sent to `RERANK_URL` and `EMBEDDINGS_URL` alone.")

    # Downloads
    request_timeout: Seconds = _about("Seconds for a whole download, redirects and retries included.", 10)
    max_payload_size: float = _about("Megabytes after decompression.", 10, gt=0, allow_inf_nan=False)
    user_agent: Annotated[str, AfterValidator(header_safe)] = _about(
        "Sent with each download.", f"Mozilla/5.0 (compatible; websum/{VERSION})"
    )
    allow_private: Annotated[tuple[Annotated[str, AfterValidator(as_private_entry)], ...], Listed] = _about(
        "Hosts, addresses or CIDR ranges exempt from the private-address block.", ()
    )
    allowed_domains: Annotated[tuple[Domain, ...], Listed] = _about("Read only these, and their subdomains.", ())
    blocked_domains: Annotated[tuple[Domain, ...], Listed] = _about("Never read these, or their subdomains.", ())
    host_headers: Annotated[dict[Domain, dict[str, Secret]], BeforeValidator(from_json)] = _about(
        'Headers sent to one host alone: `{"docs.example.com": {"Authorization": "Bearer …"}}`.', {}
    )
    ca_bundle: ExistingPath | None = _about("Certificates to trust in place of the system's.")
    robots: Annotated[Literal["unnamed", "all"], Lowered] = _about(
        "Which pages obey robots.txt: those the caller did not name, or all.", "unnamed"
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
    browser: Annotated[Literal["auto", "never", "always"], Lowered] = _about("When to render with a browser.", "auto")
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
    user_location: Annotated[str, AfterValidator(as_country)] | None = _about("Country for searches, such as `DE`.")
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
        "Adds the JSON envelope as `structuredContent`; `slim` leaves out empty and diagnostic fields.", "off"
    )
    instructions: bool = _about("Send the server's instructions to the client.", True)
    instructions_file: ExistingPath | None = _about("Replaces the server's instructions.")
    host: str = _about("The address that `serve --http` binds.", "127.0.0.1")
    port: int = _about("Its port.", 3333, ge=0, le=65535)
    token: Secret | None = _about("The bearer token that HTTP clients must send.")
    allow_remote: bool = _about("Allows binding beyond loopback, with a token.", False)
    allowed_hosts: Names = _about("Further names accepted in the Host header.", ())
    allowed_origins: Names = _about("Browser origins that may call the HTTP server.", ())
    max_concurrent_calls: int = _about("HTTP calls at once; more are refused.", 64, ge=1)

    @classmethod
    def load(cls, config: str | Path | None = None, **flags: object) -> Settings:
        """Merge every source. A flag that is None was not given."""
        file = from_file(config)
        explicit = from_environment(os.environ, "WEBSUM_", cls.model_fields)
        explicit |= {name: Given("flag", name, value) for name, value in flags.items() if value is not None}
        bare = from_environment(os.environ, "", (name for name in UNPREFIXED if name not in explicit))
        ignored = drop_foreign(bare, explicit, file, cls._validated)
        settings = cls._validated(file | bare | explicit)
        settings._ignored = tuple(ignored)
        return settings

    @classmethod
    def _validated(cls, given: Mapping[str, Given]) -> Settings:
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
        """The `Given.source` of a setting that was loaded."""
        return self._sources.get(name)

    @property
    def ignored(self) -> tuple[tuple[str, str], ...]:
        """Why each unused bare variable was left out, and what to do if it was meant for websum."""
        return self._ignored

    @property
    def doubts_base_url(self) -> bool:
        """Whether it may be another program's. If so, it gets neither the key nor a page until it has listed models."""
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
        return re.sub(r"(?<=://)[^/\s@]+@", "", text)
