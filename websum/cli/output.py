"""A Result in a terminal: content on stdout, all else on stderr."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

import click

from websum.core import render
from websum.core.progress import Progress, no_progress
from websum.core.render import envelope, render_content, render_remarks
from websum.core.result import Result


def show(result: Result, *, as_json: bool) -> None:
    image = result.image
    if as_json:
        fields = envelope(result)
        if image:
            fields["image"] = {name: getattr(image, name) for name in ("media_type", "width", "height", "base64")}
        click.echo(render.as_json(fields))
        return
    if image and sys.stdout.isatty():
        click.echo(f"Send the image to a file: add > page.{image.media_type.partition('/')[2]}", err=True)
    elif image:
        click.echo(image.data, nl=False)
    elif content := render_content(result):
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
