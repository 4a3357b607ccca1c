"""The `websum` and `websum-mcp` commands. Each subcommand's module is imported only when it runs."""

from __future__ import annotations

import importlib
import io
import os
import re
import sys
from typing import Any

import click
from click.shell_completion import get_completion_class

from websum.version import VERSION

_TOOL_COMMANDS = "fetch read search research answer similar verify crawl map extract status market"
_UPKEEP_COMMANDS = "list versions diff export check import delete prune crawls"
_COMMANDS = [*_TOOL_COMMANDS.split(), *_UPKEEP_COMMANDS.split(), "serve", "doctor", "config"]


class _LazyGroup(click.Group):
    """A group that imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.lower()
        if name not in _COMMANDS:
            return self.commands.get(name)
        command: click.Command = _load_command(name)
        # A list of commands shows each one's whole first sentence, which click would cut off at the line's end.
        for each in (command, *getattr(command, "commands", {}).values()):
            each.short_help = re.split(r"(?<=\.)\s", each.help or "")[0]
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Say what was probably meant by an unknown name. click itself knows only the commands that are loaded."""
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            if re.search(r"[.:/]", args[0]):
                ctx.fail("A command must come first. To read a page, run: websum fetch URL")
            raise click.NoSuchCommand(args[0], possibilities=self.list_commands(ctx), ctx=ctx) from None


def _load_command(name: str) -> Any:
    """Import the module that has the command `name`, and return the command."""
    if name in _TOOL_COMMANDS.split():
        return importlib.import_module("websum.cli.tools").tool_command(name)
    if name in _UPKEEP_COMMANDS.split():
        return importlib.import_module("websum.cli.upkeep").group.commands[name]
    return getattr(importlib.import_module(f"websum.cli.{name}"), name)


@click.group("websum", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION)
@click.option("-w", "--workspace", metavar="NAME", help="Use a separate store. Also accepted after the command.")
@click.option("--config", metavar="FILE", help="Read settings from this TOML file. Also accepted after the command.")
@click.option("--offline", is_flag=True, default=None, help="Download nothing. Also accepted after the command.")
def cli(**read_by_each_command: object) -> None:
    """Fetch the passages you ask for, word for word, within a token budget.

    \b
    websum fetch docs.python.org/3/ --context "How do I delete a folder?"
    websum config cursor

    Content goes to stdout and all else to stderr. Exit codes: 0 success, 1 error, 2 wrong usage, 3 partial.
    """


def main() -> None:
    """Run the `websum` command."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write a pipe in its legacy code page.
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        cli(windows_expand_args=False)
    except OSError as error:  # click deals with a closed pipe; this is a full disk or the like.
        click.echo(f"Error: {error}. Check where the output goes, and run it again.", err=True)
        os._exit(1)  # Python would try to flush the output again, and print the same failure.


def serve_main() -> None:
    """Run the `websum-mcp` command, which is `websum serve`."""
    from websum.cli.serve import serve

    serve()


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the shell's completion script.

    For bash or zsh: eval "$(websum completion bash)". For fish: websum completion fish | source.
    """
    if script := get_completion_class(shell):
        click.echo(script(context.find_root().command, {}, "websum", "_WEBSUM_COMPLETE").source())
