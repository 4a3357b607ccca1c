"""A Result in a terminal: content on stdout, all else on stderr."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

import click

from websum.core.progress import Progress, no_progress
from websum.core.render import render_content, render_json, render_remarks
from websum.core.result import Result


def show(result: Result, *, as_json: bool) -> None:
    if as_json:
        click.echo(render_json(result))
        return
    if content := render_content(result):
        click.echo(content)
    if remarks := render_remarks(result):
        click.echo(remarks, err=True)


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.BarColumn(20), bars.TextColumn("{task.description}", markup=False), bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)

        def report(message: str, done: int = 0, total: int = 0) -> None:
            bar.update(task, description=message, completed=done, total=total or None)

        yield report
