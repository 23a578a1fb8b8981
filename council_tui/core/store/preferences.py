"""`preferences.json`: how the app should look."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from council_tui.core.domain.errors import ConfigError
from council_tui.core.store.files import editing, read_object

Theme = Literal["dark", "light"]


class Preferences:
    def __init__(self, data_directory: Path) -> None:
        self._path = data_directory / "preferences.json"

    def theme(self) -> Theme:
        # A damaged file must not keep the app from opening; saving a theme will name the fault.
        with suppress(ConfigError):
            if str(read_object(self._path).get("theme")).lower() == "light":
                return "light"
        return "dark"

    def set_theme(self, theme: Theme) -> None:
        with editing(self._path) as data:
            data.setdefault("version", 1)
            data["theme"] = theme
