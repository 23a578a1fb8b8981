"""`council-compositions.json`."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from council_tui.core.domain.compositions import Composition, Compositions
from council_tui.core.domain.errors import ConfigError, NotFoundError
from council_tui.core.domain.record import problems
from council_tui.core.domain.text import listing
from council_tui.core.store.files import editing, read_object


class CompositionsFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> list[Composition]:
        return self._parse(read_object(self.path))

    def named(self, name: str) -> Composition:
        saved = {composition.name: composition for composition in self.load()}
        alike = [each for each in saved if each.casefold() == name.strip().casefold()]
        if name in saved or len(alike) == 1:
            return saved.get(name) or saved[alike[0]]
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
            data.setdefault("version", 1)
            saved = data.setdefault("compositions", [])
            if composition.name in names:
                saved[names.index(composition.name)]["roles"] = roles
            else:
                saved.append({"name": composition.name, "roles": roles})
            self._parse(data)

    def _parse(self, data: dict[str, Any]) -> list[Composition]:
        try:
            return Compositions.model_validate(data).compositions
        except ValidationError as error:
            raise ConfigError(f"Correct {self.path}: {'; '.join(problems(error)[:5])}") from None
