"""`council watch`: printing an execution's stream, and following it."""

import os
import re
import sys
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import typer

from council_tui.cli import output, streams, suggestions
from council_tui.cli.invocation import Invocation
from council_tui.core import Council
from council_tui.core.api.recording import Line, Recording
from council_tui.core.domain.text import plural
from council_tui.core.store.environment import expand_home, home_folder
from council_tui.render.watch import PanelStyle, plain_lines

commands = typer.Typer()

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

    def show(lines: Sequence[Line]) -> None:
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
        recording = (
            Recording(expand_home(folder, home_folder(os.environ)), id)
            if folder
            else Council(invocation.cwd).recording(id)
        )
        if follow:
            reason = recording.follow(show, interval_ms, timeout_ms, quiet_ms)
        else:
            recording.drain(show)
        output.show(panel.close(), columns, color, shaded=True)
        if recording.skipped:
            streams.aside(f"[watch] {id}: skipped {plural(recording.skipped, 'unreadable line')}")
        if follow:
            streams.aside(f"[watch] {id}: stream closed ({reason})")
    finally:
        if hold and sys.stdin.isatty():
            streams.aside("Press a key to close.")
            typer.getchar()


def _escaped(raw: bytes) -> bytes:
    text = raw.decode(errors="replace").strip(" \r\n").replace("\r", " ")
    return (_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n").encode()
