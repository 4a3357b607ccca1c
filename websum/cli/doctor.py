"""`websum doctor`. Its checks import most of websum, so they are apart, where `websum --help` does not load them."""

from __future__ import annotations

import asyncio
from dataclasses import asdict

import click

from websum.cli.options import EXIT_ERROR, with_settings
from websum.core.render import as_json as json_text
from websum.core.render import one_line
from websum.settings import Settings

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.option("--live", is_flag=True, help="Also read one real page of each site that websum has a route to.")
@with_settings
def doctor(settings: Settings, as_json: bool, live: bool) -> None:
    """Check the set-up, and say how to mend it.

    It tries the store, the tokenizer, the model, one search and the browser. It exits 1 if a check fails.
    """
    findings = asyncio.run(_collect_findings(settings, live, quietly=as_json))
    if as_json:
        click.echo(json_text({"findings": findings}))
    if any(finding["status"] == "fail" for finding in findings):
        raise SystemExit(EXIT_ERROR)


async def _collect_findings(settings: Settings, live: bool, quietly: bool) -> list[dict[str, str]]:
    """Print each finding as it comes, since a check can take seconds."""
    from websum.cli.checks import examine

    findings = []
    async for finding in examine(settings, live=live):
        findings.append(asdict(finding))
        if not quietly:
            status = click.style(f"{finding.status:<4}", fg=_COLOURS[finding.status])
            click.echo(f"{status} {finding.name}: {one_line(finding.detail)}")
            if finding.fix:
                click.echo(f"     Fix: {one_line(finding.fix)}")
    return findings
