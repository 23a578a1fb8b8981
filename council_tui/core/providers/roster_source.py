"""Finding the roster: a named file, variables, the default file, or the two presets."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.providers.roster import Roster
from council_tui.core.providers.roster_parser import Fields, parse_roster
from council_tui.core.store.files import editing, fingerprint, read_object

_SUFFIXES = (
    *("base_url", "api_key", "model", "format", "label", "weight", "max_tokens", "temperature"),
    *("timeout", "retries", "retry_backoff", "headers", "proxy", "vision", "cache", "enabled"),
)
_PRESETS: Mapping[str, Fields] = {
    "chatgpt": {"label": "ChatGPT", "model": "gpt-5-codex"},
    "glm": {"label": "GLM", "model": "glm-4.6", "base_url": "https://open.bigmodel.cn/api/paas/v4"},
}


class RosterSource:
    def __init__(self, environ: Mapping[str, str], guard: KeyGuard) -> None:
        self._environ, self._guard = environ, guard
        self._cached: tuple[object, Roster] | None = None

    def variables(self) -> Mapping[str, str]:
        """The environment over the dotenv file. The file's values reach no child process."""
        named = self._environ.get("COUNCIL_ENV_FILE", "").strip()
        if not named:
            return self._environ
        from dotenv import dotenv_values

        try:
            with Path(named).expanduser().open(encoding="utf-8-sig") as file:
                values = dotenv_values(stream=file)
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise ConfigError(f"COUNCIL_ENV_FILE names {named}, but: {cause}.") from None
        return {**{name: value or "" for name, value in values.items()}, **self._environ}

    def load(self) -> Roster:
        """The roster as it is now: its file is read again whenever it has changed."""
        variables = self.variables()
        path = self._file(variables)
        seen = path and fingerprint(path), dict(variables)
        if self._cached is None or self._cached[0] != seen:
            roster = self._read(path, variables)
            for member in roster.members:
                for connection in member.connections:
                    self._guard.learn(connection.secrets)
            self._cached = seen, roster
        return self._cached[1]

    def add(self, provider: str, fields: Fields, members: list[Fields]) -> Path:
        """Save a provider and members of it, replacing those with the same name and ids."""
        variables = self.variables()
        path = self._file(variables)
        if path is None:
            raise ConfigError(
                "The roster comes from COUNCIL_MODELS, so a saved one would not be read. "
                "Unset that variable, or add the model to it."
            )
        is_new = not path.exists()
        if not is_new:
            self.load()
        with editing(path) as data:
            if is_new and not variables.get("COUNCIL_CONFIG", "").strip():
                # The presets apply only while there is no file, so they move into it.
                data["members"] = _preset_members(variables)
            data.setdefault("providers", {}).setdefault(provider, {}).update(fields)
            saved = data.setdefault("members", [])
            by_id = {entry.get("id"): entry for entry in saved if isinstance(entry, dict)}
            for member in members:
                if member["id"] in by_id:
                    by_id[member["id"]].update(member)
                else:
                    saved.append(member)
        return path

    def _file(self, variables: Mapping[str, str]) -> Path | None:
        if named := variables.get("COUNCIL_CONFIG", "").strip():
            return Path(named).expanduser().absolute()
        if variables.get("COUNCIL_MODELS", "").strip():
            return None
        return Path.home() / ".config" / "model-council" / "config.json"

    def _read(self, path: Path | None, variables: Mapping[str, str]) -> Roster:
        if path is None:
            ids = [name.strip() for name in variables["COUNCIL_MODELS"].split(",") if name.strip()]
            members = [_from_variables(name, variables) for name in ids]
            return parse_roster({"members": members}, variables)
        if path.exists():
            data = read_object(path)
            try:
                return replace(parse_roster(data, variables), path=path)
            except ConfigError as error:
                raise ConfigError(f"{path}: {error}") from None
        if variables.get("COUNCIL_CONFIG", "").strip():
            raise ConfigError(f"COUNCIL_CONFIG names {path}, which does not exist.")
        return parse_roster({"members": _preset_members(variables)}, variables)


def _from_variables(member_id: str, variables: Mapping[str, str]) -> Fields:
    """A member whose fields are references, so that it can be saved without its key."""
    prefix = re.sub("[^A-Z0-9]", "_", member_id.upper())
    names = {suffix: f"{prefix}_{suffix.upper()}" for suffix in _SUFFIXES}
    given = {key: f"${{{name}}}" for key, name in names.items() if variables.get(name, "").strip()}
    return {"id": member_id, **given}


def _preset_members(variables: Mapping[str, str]) -> list[Fields]:
    members = [preset | _from_variables(name, variables) for name, preset in _PRESETS.items()]
    return [member for member in members if "api_key" in member]
