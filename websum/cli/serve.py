"""`websum serve`, which is also `websum-mcp`."""

from __future__ import annotations

import asyncio
import contextlib
import sys

import click

from websum.cli.options import setting_flag, with_settings
from websum.core.errors import UsageError
from websum.runtime.tuning import starting_up, tune_for_threads
from websum.settings import Settings
from websum.version import VERSION


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION)
@click.option("--http", is_flag=True, help="Speak Streamable HTTP at /mcp in place of stdio.")
@setting_flag("host", metavar="ADDRESS")
@setting_flag("port", metavar="N")
@setting_flag("token", help="The bearer token that HTTP clients must send. WEBSUM_TOKEN keeps it out of ps.")
@setting_flag("allow_remote")
@setting_flag("allowed_hosts")
@setting_flag("allowed_origins")
@setting_flag("max_concurrent_calls", metavar="N")
@setting_flag("tools")
@setting_flag("tool_alias", metavar="NAME")
@setting_flag("allowed_domains")
@setting_flag("blocked_domains")
@setting_flag("allow_private")
@setting_flag("max_uses", metavar="N")
@setting_flag("max_tokens", metavar="N")
@setting_flag("max_tokens_ceiling", metavar="N")
@setting_flag("deadline_ceiling", metavar="SECONDS")
@setting_flag("user_location", metavar="COUNTRY")
@setting_flag("response_format", metavar="concise|detailed")
@setting_flag("structured", metavar="off|slim|full")
@setting_flag("instructions_file", metavar="FILE")
@setting_flag("instructions", "--instructions/--no-instructions")
@with_settings
def serve(settings: Settings, http: bool) -> None:
    """Run the MCP server, on stdio or over HTTP."""
    given = click.get_current_context().params
    if not http and any(given[f"setting_{name}"] for name in ("host", "port", "token", "allowed_origins")):
        raise UsageError("bad_flag", "--host, --port, --token and --allowed-origins are for HTTP.", "Add --http.")
    if not http and sys.stdin and sys.stdin.isatty():
        click.echo("Waiting for an MCP client on stdin. `websum config CLIENT` sets one up; Ctrl-C stops.", err=True)
    with starting_up():
        if http:
            from websum.server.http import serve_http as run
        else:
            from websum.server.app import serve_stdio as run
    tune_for_threads()
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(run(settings))
