"""`council watch`: printing an execution's stream, and following it."""

import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from council_tui.cli import output, streams, suggestions
from council_tui.cli.invocation import Invocation
from council_tui.core import CouncilError, Event
from council_tui.core.domain.events import AnyEvent
from council_tui.core.domain.record import ID_PATTERN
from council_tui.core.domain.text import listing, one_line, plural
from council_tui.core.store.environment import expand_home, home_folder
from council_tui.core.store.json_lines import LineReader
from council_tui.core.store.paths import locate
from council_tui.core.store.streams import any_event
from council_tui.render.watch import PanelStyle, plain_lines

commands = typer.Typer()

_Line = tuple[bytes, Event | AnyEvent]
_SLICE_BYTES = 1 << 17
# JSON allows these unescaped, and a terminal would act on them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")


def _number(metavar: str, least: int, most: int, help: str) -> Any:
    return typer.Option(metavar=metavar, min=least, max=most, help=help)


@commands.command()
def watch(
    context: typer.Context,
    id: Annotated[
        str | None,
        typer.Option(
            "--exec",
            metavar="ID",
            autocompletion=suggestions.ids(lambda run: run.recorded),
            help="The execution.",
        ),
    ] = None,
    folder: Annotated[
        str | None, typer.Option("--dir", metavar="DIR", help="The folder of streams.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until it ends.")] = False,
    interval_ms: Annotated[int, _number("MS", 50, 60_000, "How often to look.")] = 1000,
    timeout_ms: Annotated[int, _number("MS", 1000, 21_600_000, "Follow this long.")] = 300_000,
    quiet_ms: Annotated[int, _number("MS", 250, 600_000, "Silence after the outcome.")] = 15_000,
    max_lines: Annotated[int, _number("N", 1, 50, "Of each text or output.")] = 10,
    max_chars: Annotated[int, _number("N", 20, 400, "Of each line, in the plain style.")] = 120,
    style: Annotated[
        Literal["auto", "panel", "plain"],
        typer.Option(case_sensitive=False, metavar="NAME", help="auto, panel or plain."),
    ] = "auto",
    columns: Annotated[int | None, _number("N", 20, 400, "The panel's width.")] = None,
    color: Annotated[bool | None, typer.Option("--color/--no-color", help="Force it.")] = None,
    hold: Annotated[bool, typer.Option("--hold", help="Wait for a key at the end.")] = False,
) -> None:
    """Print an execution's transcript, or follow it. Needs no configuration."""
    invocation: Invocation = context.obj
    is_panel = not invocation.json and (
        style == "panel" or (style == "auto" and sys.stdout.isatty())
    )
    panel = PanelStyle(max_lines)

    def show(lines: Sequence[_Line]) -> None:
        if invocation.json:
            streams.write(b"".join(_escaped(raw) for raw, _ in lines))
        elif is_panel:
            output.show(panel.feed([event for _, event in lines]), columns, color, shaded=True)
        else:
            texts = (text for _, e in lines for text in plain_lines(e, max_lines, max_chars))
            streams.write(
                "".join(f"{text}\n" for text in texts).encode(sys.stdout.encoding, "replace")
            )

    try:
        path = _stream(
            expand_home(folder, home_folder(os.environ))
            if folder
            else locate(os.environ, invocation.cwd).streams,
            id,
        )
        reader = LineReader(path, lambda raw: (raw, any_event(raw)))
        if follow:
            reason = _follow(path, reader, show, interval_ms, timeout_ms, quiet_ms)
        else:
            _drain(reader, show)
        output.show(panel.close(), columns, color, shaded=True)
        if reader.skipped:
            streams.aside(f"[watch] {id}: skipped {plural(reader.skipped, 'unreadable line')}")
        if follow:
            streams.aside(f"[watch] {id}: stream closed ({reason})")
    finally:
        if hold and sys.stdin.isatty():
            streams.aside("Press a key to close.")
            typer.getchar()


def _stream(folder: Path, id: str | None) -> Path:
    if id and ID_PATTERN.fullmatch(id) and (path := folder / f"{id}.jsonl").is_file():
        return path
    ids = sorted((path.stem for path in folder.glob("*.jsonl")), reverse=True)
    fault = f"There is no stream of {one_line(id, 200)}" if id else "--exec needs an execution's id"
    if not ids:
        raise CouncilError(f"{fault}. {folder} has none: is recording on?")
    raise CouncilError(f"{fault}. The newest in {folder}: {listing(ids, 20)}.")


def _drain(reader: LineReader[_Line], show: Callable[[Sequence[_Line]], None]) -> set[str]:
    """Returns the kinds that it met."""
    kinds: set[str] = set()
    while lines := reader.read(_SLICE_BYTES):
        show(lines)
        kinds.update(event.kind for _, event in lines)
    return kinds


def _follow(
    path: Path,
    reader: LineReader[_Line],
    show: Callable[[Sequence[_Line]], None],
    interval_ms: int,
    timeout_ms: int,
    quiet_ms: int,
) -> str:
    """Returns why it stopped."""
    began = heard = time.monotonic()
    has_outcome = False
    while path.exists():
        if kinds := _drain(reader, show):
            heard = time.monotonic()
        has_outcome |= bool(kinds & {"completed", "failed", "stopped"})
        if "delegation_final" in kinds:
            return "delegation finished"
        if has_outcome and time.monotonic() - heard >= quiet_ms / 1000:
            return f"no final marker within {quiet_ms} ms of silence after the outcome"
        if (left := timeout_ms / 1000 - (time.monotonic() - began)) <= 0:
            return f"timed out after {timeout_ms} ms; the expert may still be at work"
        time.sleep(min(left, interval_ms / 1000))
    raise CouncilError(f"The stream {path} was deleted.")


def _escaped(raw: bytes) -> bytes:
    text = raw.decode(errors="replace").strip(" \r\n").replace("\r", " ")
    return (_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n").encode()
