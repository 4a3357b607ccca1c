"""`websum crawls`: the crawls in the store, and the command that continues each."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime
from typing import Any

import click

from websum.cli.options import repeated_flags, with_settings
from websum.core.render import one_line, render_json
from websum.core.result import Result
from websum.settings import Settings
from websum.tools.commands import shell_command
from websum.tools.site.crawl.arguments import OTHER_LIMITS
from websum.tools.site.crawl.record import Record, records


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the JSON envelope.")
@with_settings
def crawls(settings: Settings, as_json: bool) -> None:
    """List crawls, newest first, with the command that continues each."""
    from websum.store import Store

    store = Store(settings)
    try:
        rows = [_row(record, settings) for record in records(store)]
    finally:
        asyncio.run(store.aclose())
    if as_json:
        click.echo(render_json(Result(data={"crawls": rows})))
        return
    if not rows:
        click.echo("No crawls yet. Start one with: websum crawl URL", err=True)
    for row in rows:
        when = datetime.fromisoformat(row["updated"]).astimezone().strftime("%Y-%m-%d %H:%M")
        counts = f"{row['read']} read, {row['failed']} failed, {row['waiting']} waiting"
        context = f'  "{one_line(row["context"])}"' if row["context"] else ""
        click.echo(f"{when}  {row['state']:<12}  {counts}  {row['url']}{context}")
        if row["command"]:
            click.echo(f"  {one_line(row['command'])}")


def _row(record: Record, settings: Settings) -> dict[str, Any]:
    following = record.next_call(OTHER_LIMITS["max_pages"])
    return {
        "url": record.arguments["url"],
        "context": record.arguments.get("context", ""),
        "state": record.state,
        "read": len(record.pages),
        "failed": len(record.failures),
        "waiting": len(record.waiting),
        "updated": datetime.fromtimestamp(record.updated, UTC).isoformat(timespec="seconds"),
        "command": following and shell_command(following, repeated_flags()),
    }


COMMANDS = {"crawls": crawls}
