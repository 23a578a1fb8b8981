"""One set of colours for Textual's own widgets and for the panes that Council draws."""

from pathlib import Path
from typing import Any

from textual.app import App
from textual.theme import Theme

from council_tui.render.palette import DARK, LIGHT, Colors, Palette

_PALETTES = {True: Palette(DARK), False: Palette(LIGHT)}
_COLOURLESS = Palette(None)


def _theme(name: str, colors: Colors) -> Theme:
    return Theme(
        name=name,
        dark=colors is DARK,
        primary=colors.accent,
        accent=colors.accent,
        success=colors.good,
        warning=colors.warning,
        error=colors.bad,
        foreground=colors.text,
        background=colors.background,
        surface=colors.shade,
        panel=colors.cursor,
        variables={
            "text-muted": colors.muted,
            "border-blurred": colors.border,
            "input-selection-background": colors.selection,
            "block-cursor-background": colors.selection,
            "block-cursor-foreground": colors.text,
        },
    )


THEMES = (_theme("dark", DARK), _theme("light", LIGHT))


def palette_of(app: App[Any]) -> Palette:
    return _COLOURLESS if app.no_color else _PALETTES[app.current_theme.dark]


def sheet(name: str) -> Path:
    """A wheel carries the styles inside the package; a checkout has them beside it."""
    package = Path(__file__).parent.parent
    folder = package / "styles" if (package / "styles").is_dir() else package.parent / "styles"
    return folder / f"{name}.tcss"
