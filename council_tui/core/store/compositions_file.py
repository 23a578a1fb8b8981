"""`council-compositions.json`."""

from pathlib import Path
from typing import Any

from council_tui.core.domain.errors import ConfigError, NotFoundError
from council_tui.core.domain.record import now
from council_tui.core.domain.routing.compositions import (
    MAX_COMPOSITIONS,
    Binding,
    Composition,
    Compositions,
)
from council_tui.core.domain.text import listing
from council_tui.core.store.files import assign, editing, fingerprint, part, read_object
from council_tui.core.store.last_good import LastGood, parsed


class CompositionsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._last = LastGood(Compositions)

    def load(self) -> Compositions:
        return self._last.load(fingerprint(self.path), lambda: self._parse(read_object(self.path)))

    def warnings(self) -> list[str]:
        self.load()
        return [self._last.problem] if self._last.problem else []

    def named(self, name: str) -> Composition:
        saved = self.load()
        if composition := saved.find(name):
            return composition
        names = [each.name for each in saved.compositions]
        hint = f"Saved: {listing(names, 32)}." if names else "None is saved yet."
        raise NotFoundError(f'There is no composition named "{name}". {self._last.problem or hint}')

    def bind(self, session_key: str, name: str | None) -> None:
        """None unbinds. Bindings that have lapsed go too."""
        if name is None and session_key not in self.load().sessions:
            return
        with editing(self.path) as data:
            known, at = self._parse(data).sessions, now()
            sessions = part(data, "sessions", {})
            for key in (key for key in known if key == session_key or known[key].has_lapsed(at)):
                del sessions[key]
            if name:
                sessions[session_key] = Binding(name=name, updated_at=at).to_data()

    def save(self, composition: Composition) -> None:
        """Add it, or replace the roles of the one with its name."""
        roles = {
            role: [entry.to_data() if entry.reasoning_level else entry.model for entry in pool]
            for role, pool in composition.roles.items()
        }
        with editing(self.path) as data:
            names = [each.name for each in self._parse(data).compositions]
            part(data, "version", 1)
            saved = part(data, "compositions", [])
            if composition.name in names:
                assign(saved[names.index(composition.name)], {"roles": roles})
            elif len(saved) < MAX_COMPOSITIONS:
                saved.append({"name": composition.name, "roles": roles})
            else:
                raise ConfigError(
                    f"{MAX_COMPOSITIONS} compositions are saved, which is the limit. "
                    f"Reuse a name, or delete one from {self.path}."
                )

    def _parse(self, data: dict[str, Any]) -> Compositions:
        return parsed(Compositions, data, self.path)
