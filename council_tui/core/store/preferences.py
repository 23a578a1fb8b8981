"""What the app remembers: how it should look, and what the user has seen of a workspace."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from council_tui.core.domain.errors import ConfigError
from council_tui.core.store.files import editing, read_object, write_private
from council_tui.core.store.paths import Paths

Theme = Literal["dark", "light"]


class Preferences:
    def __init__(self, paths: Paths) -> None:
        self._path, self._seen = paths.data / "preferences.json", paths.workspace_data / "seen"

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

    def last_seen(self) -> datetime | None:
        """When the app last showed the end of some work in this workspace."""
        with suppress(OSError, ValueError):
            return datetime.fromisoformat(self._seen.read_text("ascii")).astimezone(UTC)
        return None

    def mark_seen(self, until: datetime) -> None:
        """Failing to costs only seeing the same work again."""
        with suppress(OSError):
            write_private(self._seen, until.isoformat())
