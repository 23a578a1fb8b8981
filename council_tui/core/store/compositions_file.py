"""`council-compositions.json`."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from council_tui.core.domain.errors import ConfigError, NotFoundError
from council_tui.core.domain.record import problems, spelling_in
from council_tui.core.domain.routing.compositions import MAX_COMPOSITIONS, Composition, Compositions
from council_tui.core.domain.text import listing
from council_tui.core.store.files import assign, editing, part, read_object


class CompositionsFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> list[Composition]:
        return self._parse(read_object(self.path))

    def named(self, name: str) -> Composition:
        saved = {composition.name: composition for composition in self.load()}
        if composition := saved.get(spelling_in(saved, name)):
            return composition
        hint = f"Saved: {listing(list(saved), 32)}." if saved else "None is saved yet."
        raise NotFoundError(f'There is no composition named "{name}". {hint}')

    def save(self, composition: Composition) -> None:
        """Add it, or replace the roles of the one with its name."""
        roles = {
            role: [entry.to_data() if entry.reasoning_level else entry.model for entry in pool]
            for role, pool in composition.roles.items()
        }
        with editing(self.path) as data:
            names = [each.name for each in self._parse(data)]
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

    def _parse(self, data: dict[str, Any]) -> list[Composition]:
        try:
            return Compositions.model_validate(data).compositions
        except ValidationError as error:
            raise ConfigError(f"Correct {self.path}: {'; '.join(problems(error)[:5])}") from None
