"""The commands that look after the store: list, versions, diff, export, check, import, delete, prune and crawls.

Each returns a Result. Its summary goes to stdout and its notes to stderr, or with `--json` its data to stdout.
"""

from __future__ import annotations

import contextlib
import functools
import io
import json
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

import click

from websum.cli.options import finish, json_flag, repeated_flags, with_settings
from websum.core.document import View
from websum.core.errors import StoreError, UsageError
from websum.core.refs import Ref, is_ref, parse_ref
from websum.core.render import as_json as json_line
from websum.core.render import one_line
from websum.core.result import Result, Status
from websum.net.secrets import without_credentials
from websum.settings import Settings
from websum.store import Store, exchange, upkeep
from websum.store.exchange import Damage, intact_versions
from websum.store.pages import PageDatabase
from websum.store.upkeep import Removal, Version, unified_diff
from websum.text.dates import dates_in
from websum.text.plural import plural

group = click.Group()  # It only collects the commands, which the `websum` group takes from it.
_REJECTIONS_SHOWN = 20  # An import names this many rejected lines. `--json` has them all.
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would go, and delete nothing.")

_DAY = 86400
_SECONDS = {
    name: seconds
    for names, seconds in {
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": _DAY,
        "w wk week": 7 * _DAY,
        "mo month": 30 * _DAY,
        "y yr year": 365 * _DAY,
    }.items()
    for name in names.split()
}
_BYTES = {"b": 1, "byte": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def _on_store(work: Callable[..., Result]) -> Callable[..., None]:
    """Make a command of a function: it gets the store on disk, and its Result is printed."""

    @json_flag
    @with_settings
    @functools.wraps(work)
    def run(settings: Settings, as_json: bool, **options: Any) -> None:
        with contextlib.closing(Store(settings)) as store:
            if store.disk is None:
                raise StoreError("store_off", "Nothing is saved while WEBSUM_STORE is off.", "Unset it.")
            result = work(store.disk, **options)
            hint = store.size_hint() if work.__name__ != "prune" else None
        finish(replace(result, notes=(*result.notes, *filter(None, [hint]))), as_json=as_json)

    return run


@group.command("list")
@click.argument("text", default="")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Show only this many.")
@_on_store
def list_pages(disk: PageDatabase, text: str, limit: int | None) -> Result:
    """List the saved pages, newest first. With TEXT, those whose URL or title holds it."""
    everything, wanted = upkeep.versions(disk), text.strip().casefold()
    counts = Counter(version.page for version in everything)
    newest = {version.page: version for version in reversed(everything)}
    found = [
        version
        for version in everything
        if newest[version.page] is version
        and wanted in f"{version.origin.asked_url} {version.origin.page_url} {version.title}".casefold()
    ]
    pages, size = found[:limit], disk.database.file_bytes()
    data = {"pages": [_facts(page) | {"versions": counts[page.page]} for page in pages], "bytes": size}
    note = f"{len(pages)} of {plural(len(newest), 'page')}; {show_size(size)} in {disk.database.path}."
    return Result(data=data, summary=_rows(pages), truncated=len(pages) < len(found), notes=(note,))


@group.command("versions")
@click.argument("page")
@_on_store
def list_versions(disk: PageDatabase, page: str) -> Result:
    """List the versions of PAGE, a URL, local file or ref, newest first."""
    found = _history(disk, page) if is_ref(page) else _find(disk, page)
    return Result(data={"versions": list(map(_facts, found))}, summary=_rows(found))


@group.command()
@click.argument("old")
@click.argument("new", required=False)
@_on_store
def diff(disk: PageDatabase, old: str, new: str | None) -> Result:
    """Show what changed between the refs OLD and NEW.

    Without NEW, an older version is compared with its page's newest, and a URL's newest with the one before it.
    """
    first = _pick(disk, old)
    history = _history(disk, str(first.ref))
    if new:
        second = _pick(disk, new)
    elif first != history[0]:
        second = history[0]
    elif len(history) > 1:
        second, first = history[:2]
    else:
        raise StoreError("one_version", f"{first.ref} is the page's only version.", "Fetch it again once it changes.")
    texts = [(document.markdown if (document := disk.document(*v.numbers)) else "") for v in (first, second)]
    lines = unified_diff(texts[0], texts[1], str(first.ref), str(second.ref))
    signs = Counter(line[0] for line in lines[2:])
    data = {"old": str(first.ref), "new": str(second.ref), "added": signs["+"], "removed": signs["-"]}
    note = f"{plural(signs['+'], 'line')} added, {signs['-']} removed." if lines else "Their text is the same."
    text = "\n".join(lines)
    return Result(data=data | {"diff": text}, summary=text, notes=(note,))


@group.command()
@click.argument("pages", nargs=-1)
@click.option("-o", "--output", metavar="FILE", help="Write here in place of stdout. --json then prints a summary.")
@_on_store
def export(disk: PageDatabase, pages: tuple[str, ...], output: str | None) -> Result:
    """Write every saved version, or those of PAGES, as JSON Lines. Damaged ones are named and left out."""
    damage = Damage()
    records = exchange.export_records(disk, _find_all(disk, pages)[::-1] if pages else None, damage)
    if output is None or output == "-":
        for record in records:
            click.echo(json_line(record))
        finish(_with_damage(Result(), disk, damage))  # It is not shown as JSON, which would pass for an exported line.
    path = Path(output).expanduser()
    if path.suffix == ".sqlite3":
        raise UsageError("bad_output", f"{path} is named like a store.", "Export to a name such as pages.jsonl.")
    with _file_errors(path, "written"), _replacing(path) as file:
        count = sum(bool(file.write(json_line(record) + "\n")) for record in records)
        if not count and (said := _with_damage(Result(), disk, damage).notes):  # An earlier export stays as it was.
            message = f"Nothing could be exported. {said[0]}"
            raise StoreError("store_damaged", message, "Move the store aside to start a new one.")
        if not count and path.is_file() and path.stat().st_size:
            message = f"The store has no pages, so {path} was left as it is."
            raise UsageError("bad_output", message, "Check --workspace, or export to another file.")
    data = {"exported": count, "path": str(path), "damaged": damage.lost}
    return _with_damage(Result(data=data, notes=(f"Exported {plural(count, 'version')}.",)), disk, damage)


@group.command()
@_on_store
def check(disk: PageDatabase) -> Result:
    """Read every saved version, and print the refs of those that are damaged."""
    damage = Damage()
    count = sum(1 for _ in intact_versions(disk.database, damage))
    data = {"intact": count, "damaged": damage.lost, "file_damaged": damage.in_file}
    result = Result(data=data, summary="\n".join(damage.lost), notes=(f"{plural(count, 'version')} intact.",))
    return _with_damage(result, disk, damage)


@group.command("import")
@click.argument("file", default="-")
@_on_store
def import_pages(disk: PageDatabase, file: str) -> Result:
    """Add the versions in FILE, or on stdin, under the refs they were exported with."""
    path = Path(file).expanduser()
    with _file_errors(path, "read"), click.open_file(file if file == "-" else path, "rb") as raw:
        report = exchange.import_lines(disk, _as_text(raw))
    rejected = [{"line": line, "reason": reason} for line, reason in report.rejected]
    notes = [f"Line {line}: {reason}." for line, reason in report.rejected[:_REJECTIONS_SHOWN]]
    notes.append(
        f"Imported {plural(report.imported, 'version')}; {report.unchanged} already here; {len(rejected)} rejected."
    )
    result = Result(data=asdict(report) | {"rejected": rejected}, notes=tuple(notes))
    if rejected and not report.imported + report.unchanged:
        error = StoreError("bad_import", "No line could be imported.", "Import a file as `websum export` wrote it.")
        return replace(result, status="error", error=error)
    return replace(result, status="partial") if rejected else result


@group.command()
@click.argument("pages", nargs=-1, required=True)
@_dry_run
@_on_store
def delete(disk: PageDatabase, pages: tuple[str, ...], dry_run: bool) -> Result:
    """Delete saved pages.

    Each of PAGES is a URL, a local file or a ref. All its versions go, unless it is a ref that names one.
    """
    if part := next((page for page in pages if is_ref(page) and parse_ref(page).first), None):
        whole = replace(parse_ref(part), first=None)
        raise UsageError("bad_ref", "Blocks cannot be deleted on their own.", f"Pass {whole} to delete the version.")
    return _removal(disk, upkeep.delete(disk, _find_all(disk, pages), dry_run=dry_run), dry_run)


@group.command()
@click.option("--older-than", metavar="AGE", help="Delete versions last seen before this: 30d, 12h, 2026-01-31.")
@click.option(
    "--max-size", metavar="SIZE", help="Drop the cache, then the oldest versions, until the store fits: 500MB, 2GB."
)
@_dry_run
@_on_store
def prune(disk: PageDatabase, older_than: str | None, max_size: str | None, dry_run: bool) -> Result:
    """Delete old versions, by age or by the store's size. Their refs stop working."""
    if older_than is None and max_size is None:
        raise UsageError("no_limit", "prune needs a limit.", "Pass --older-than 30d, --max-size 500MB, or both.")
    age = None if older_than is None else parse_age(older_than)
    size = None if max_size is None else parse_size(max_size)
    return _removal(disk, upkeep.prune(disk, older_than=age, max_bytes=size, dry_run=dry_run), dry_run)


@group.command()
@json_flag
@with_settings
def crawls(settings: Settings, as_json: bool) -> None:
    """List crawls, newest first, with the command that continues each."""
    from websum.tools.base import shell_command
    from websum.tools.site.arguments import OTHER_LIMITS
    from websum.tools.site.crawl_record import records

    rows, lines = [], []
    with contextlib.closing(Store(settings)) as store:
        for record in records(store):
            url, context = record.arguments["url"], record.arguments.get("context", "")
            counts = {"read": len(record.pages), "failed": len(record.failures), "waiting": len(record.waiting)}
            following = record.next_call(OTHER_LIMITS["max_pages"])
            command = following and shell_command(following, repeated_flags())
            row = {"url": url, "context": context, "state": record.state, **counts}
            rows.append(row | {"updated": _iso_time(record.updated), "command": command})
            tally = ", ".join(f"{count} {name}" for name, count in counts.items())
            question = f'  "{one_line(context)}"' if context else ""
            lines.append(f"{_local_time(record.updated)}  {record.state:<12}  {tally}  {url}{question}")
            lines += [f"  {one_line(command)}"] if command else []
    notes = () if rows or as_json else ("No crawls yet. Start one with: websum crawl URL",)
    finish(Result(data={"crawls": rows}, summary="\n".join(lines), notes=notes), as_json=as_json)


def _find(disk: PageDatabase, page: str) -> list[Version]:
    """Return the saved versions of `page`, a URL, local file or ref. It raises StoreError if there are none."""
    from websum.reader.rewrites import page_url

    target = parse_ref(page) if is_ref(page) else page.strip()
    if isinstance(target, str) and not target.startswith(("file:", "stdin:")):
        if found := upkeep.versions(disk, Path(os.path.expanduser(target)).absolute().as_uri()):  # noqa: PTH111
            return found
        target = without_credentials(page_url(target).partition("#")[0])
    if not (found := upkeep.versions(disk, target)):
        raise StoreError("not_saved", f"{target} is not saved in this workspace.", "`websum list` shows what is.")
    return found


def _find_all(disk: PageDatabase, pages: Sequence[str]) -> list[Version]:
    return list(dict.fromkeys(version for page in pages for version in _find(disk, page)))


def _pick(disk: PageDatabase, page: str) -> Version:
    """Return the version that a ref names, or else the newest, of the whole page if that is saved."""
    return min(_find(disk, page), key=lambda version: version.view != View())


def _history(disk: PageDatabase, ref: str) -> list[Version]:
    """Return every version of the page that `ref` belongs to, newest first."""
    member = _find(disk, str(Ref(parse_ref(ref).document)))[0]
    return [version for version in upkeep.versions(disk, member.origin.asked_url) if version.page == member.page]


def _removal(disk: PageDatabase, removal: Removal, dry_run: bool) -> Result:
    """Return the Result of `delete` or `prune`."""
    removed, size = removal.removed, disk.database.file_bytes()
    note = (
        f"{'Would delete' if dry_run else 'Deleted'} {plural(len(removed), 'version')}. The store is {show_size(size)}."
    )
    data = {"deleted": list(map(_facts, removed)), "dry_run": dry_run, "bytes": size}
    status: Status = "success" if removal.error is None else "partial" if removed else "error"
    return Result(status, data=data, summary=_rows(removed), notes=(note,), error=removal.error)


def _with_damage(result: Result, disk: PageDatabase, damage: Damage) -> Result:
    """Make a result partial if anything was damaged, and say what to do about it."""
    said = [f"{ref} is damaged and cannot be read." for ref in damage.lost]
    if damage.in_file:
        said.append(f"The file {disk.database.path} is damaged, so other versions may be missing too.")
        said.append("Move it aside once its pages are exported, with its -wal and -shm files, and import them.")
    elif said:
        said.append("Fetching a page again mends it if its text is the same. `websum delete REF` removes it.")
    return replace(result, status="partial", notes=(*result.notes, *said)) if said else result


def _facts(version: Version) -> dict[str, Any]:
    """Return a version as `--json` shows it."""
    return {
        "ref": str(version.ref),
        "url": version.origin.page_url,
        "asked_url": version.origin.asked_url,
        "title": version.title,
        **asdict(version.view),
        "saved": _iso_time(version.saved),
        "seen": _iso_time(version.seen),
        "blocks": version.blocks,
        "bytes": version.bytes,
    }


def _rows(versions: Sequence[Version]) -> str:
    return "\n".join(map(_row, versions))


def _row(version: Version) -> str:
    """Return a version as one line of text."""
    view = [f"{name}={value}" for name, value in asdict(version.view).items() if value != getattr(View(), name)]
    cells = (
        str(version.ref),
        _local_time(version.seen),
        version.origin.page_url,
        version.title[:80],
        f"[{', '.join(view)}]" if view else "",
    )
    return "  ".join(one_line(cell) for cell in cells if cell)


def _iso_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")


def _local_time(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp):%Y-%m-%d %H:%M}"


def _as_text(raw: Any) -> TextIO:
    """Decode an export as UTF-8 or UTF-16, which is how Windows PowerShell redirects output."""
    buffered = raw if hasattr(raw, "peek") else io.BufferedReader(raw)
    return io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)), errors="replace")


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    """Open a file for its owner alone, which takes the place of an earlier export only once it is complete."""
    is_device = path.exists() and not path.is_file()
    path = path if is_device else path.resolve()
    draft = path if is_device else path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(
            draft, "w", encoding="utf-8", newline="\n", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            yield file
        if not is_device:
            draft.replace(path)
    finally:
        if not is_device:
            draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _file_errors(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError("bad_file", f"{path} cannot be {verb}: {error.strerror}.", "Check the path.") from None


def parse_age(text: str) -> float:
    """Return the seconds in `30d`, `2 weeks` or since a date.

    A bare number, `m` and a future date are refused, as a wrong guess deletes pages.
    """
    if (seconds := _quantity(text, _SECONDS)) is not None:
        return seconds
    typed = text.strip().upper()[:100]
    for date in dates_in(typed):
        if date.start == 0 and not date.is_ambiguous:
            with contextlib.suppress(ValueError, OSError, OverflowError):  # A time of day may follow the date.
                moment = datetime.fromisoformat(f"{date.year}-{date.month:02}-{date.day:02}{typed[date.end :]}")
                if (seconds := time.time() - moment.timestamp()) >= 0:
                    return seconds
    hint = "Give a number with s, min, h, d, w, mo or y, such as 30d, or a past date such as 2026-01-31."
    raise UsageError("bad_age", f"{text[:40]!r} is no clear age or past date.", hint)


def parse_size(text: str) -> int:
    """Return the bytes in `500MB` or `1.5 GiB`."""
    if (size := _quantity(text, _BYTES)) is None:
        raise UsageError("bad_size", f"{text[:40]!r} is not a size with a unit.", "Write it like 500MB or 1.5GB.")
    return int(size)


def show_size(size: int) -> str:
    unit, factor = next(((unit, f) for unit, f in (("GB", 10**9), ("MB", 10**6)) if size >= f), ("kB", 1000))
    return f"{size / factor:.1f} {unit}"


def _quantity(text: str, units: dict[str, int]) -> float | None:
    """Return a number times its unit, which may be in the plural, or None if `text` is not that. 0 needs no unit."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?|\.\d+) *([a-z]+)", text.strip().lower(), re.ASCII)
    if not found:
        return 0 if text.strip() == "0" else None
    unit = found[2].removesuffix("s") if len(found[2]) > 2 else found[2]
    return float(found[1]) * units[unit] if unit in units else None
