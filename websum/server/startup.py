"""Settings that are wrong only together. They stop a server from starting, and `doctor` reports them."""

from __future__ import annotations

from websum.core.errors import SettingsError
from websum.net.addresses import is_loopback
from websum.settings import Settings
from websum.tools import MARKET_TOOLS, enabled_tools

SEARCHING_TOOLS = {"search", "research", "answer", "find_similar"}


def check_tools(settings: Settings) -> None:
    """Refuse tools that cannot work as they are set up. To start quickly, each check imports only what it needs."""
    names = set(enabled_tools(settings.tools))
    if settings.tool_alias != "fetch_url" and settings.tool_alias in names:
        raise SettingsError("bad_setting", "WEBSUM_TOOL_ALIAS is the name of another tool.", "Choose another alias.")
    if settings.prompt_file:
        from websum.excerpt.model.prompt import check_prompt

        check_prompt(settings)
    if settings.market_disabled and names & {*MARKET_TOOLS, "status"}:
        from websum.tools.markets.sources import disabled_sources

        disabled_sources(settings)
    if settings.search_providers and names & SEARCHING_TOOLS:
        from websum.search.web_search import check_providers

        check_providers(settings)


def own_instructions(settings: Settings) -> str | None:
    """Return the text of WEBSUM_INSTRUCTIONS_FILE, if it is set and instructions are on."""
    if not (settings.instructions and settings.instructions_file):
        return None
    try:
        return settings.instructions_file.read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError) as error:
        message = f"WEBSUM_INSTRUCTIONS_FILE cannot be read: {error}."
        raise SettingsError("bad_setting", message, "Name a UTF-8 text file.") from None


def check_exposure(settings: Settings) -> None:
    """Refuse to listen beyond loopback without both --allow-remote and a token."""
    if not is_loopback(settings.host.strip("[]").lower()) and not (settings.allow_remote and settings.token):
        raise SettingsError(
            "bad_setting",
            f"--host {settings.host} would let other machines in.",
            "Add --allow-remote and a bearer token (--token or WEBSUM_TOKEN), or bind 127.0.0.1.",
        )


def listed_origins(settings: Settings) -> list[str]:
    """Return the allowed origins as browsers send them: a scheme and a host, with no path and no default port."""
    origins = []
    for entry in settings.allowed_origins:
        if "*" in entry:
            message = "WEBSUM_ALLOWED_ORIGINS (--allowed-origins) takes no wildcard, which would let any site in."
            raise SettingsError("bad_setting", message, "List each origin, such as http://127.0.0.1:8080.")
        scheme, _, rest = (entry if "://" in entry else f"http://{entry}").partition("://")
        origins.append(f"{scheme}://{rest.partition('/')[0].removesuffix(':443' if scheme == 'https' else ':80')}")
    return origins
