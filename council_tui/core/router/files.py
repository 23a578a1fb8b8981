"""`jev-router.json` in each of its places, and the router's logs."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.text import one_line
from council_tui.core.router.records import CallRow, DecisionRow, OutcomeRow
from council_tui.core.router.settings import Json, RouterSettings, overlaid
from council_tui.core.store.environment import expand_home, pi_folder
from council_tui.core.store.files import assign, editing, fingerprint, part, read_object, using
from council_tui.core.store.json_lines import LineReader, append_line
from council_tui.core.store.last_good import LastGood, parsed
from council_tui.core.store.paths import Paths

_NAME = "jev-router.json"


@dataclass(frozen=True)
class Loaded:
    settings: RouterSettings
    files: list[Path]
    warnings: list[str]


class RouterFiles:
    def __init__(self, paths: Paths, environ: Mapping[str, str]) -> None:
        self._paths, self._environ, self._last = paths, environ, LastGood[Loaded]()
        self.project = paths.top / ".pi" / _NAME
        self._accepted = paths.workspace_data / "router.json"
        self._logs = paths.workspace_data / "router"

    @property
    def own(self) -> Path:
        """The one that Council saves to."""
        return self._named or self._paths.data / _NAME

    def load(self) -> Loaded:
        pi = pi_folder(self._environ)
        places = [self._named] if self._named else [pi / _NAME, self.own, self.project]
        version = [fingerprint(each) for each in (*places, self._accepted, pi / "settings.json")]
        loaded = self._last.load(version, lambda: self._read(places, pi / "settings.json"))
        problem = self._last.problem
        return replace(loaded, warnings=[*loaded.warnings, problem]) if problem else loaded

    def save(self, models: Json, classifier: Json | None, handoff_policy: str | None) -> Path:
        with editing(self.own) as data:
            assign(part(data, "models", {}), models)
            if handoff_policy:
                assign(part(data, "adaptive", {}), {"handoffPolicy": handoff_policy})
            if classifier:
                assign(part(data, "classifier", {}), classifier)
            else:
                assign(data, {"classifier": False})
        return self.own

    def accept_project(self) -> Path:
        """As it is now. An edit needs accepting again."""
        if fingerprint(self.project) is None:
            raise ConfigError(f"There is no {self.project} to accept.")
        data = read_object(self.project)
        self._layered({}, data, self.project, [])
        with editing(self._accepted) as accepted:
            accepted |= {"version": 1, "accepted": _digest(data)}
        return self.project

    def log(self, row: CallRow | DecisionRow | OutcomeRow) -> None:
        name = "calls" if isinstance(row, CallRow) else "diagnostics"
        with using(self._logs):
            append_line(self._logs / f"{name}.jsonl", row)

    def calls(self) -> Iterator[CallRow]:
        return iter(LineReader(self._logs / "calls.jsonl", CallRow.model_validate_json))

    @property
    def _named(self) -> Path | None:
        named = self._environ.get("JEV_ROUTER_CONFIG", "").strip()
        return self._paths.cwd / expand_home(named, self._paths.user_home) if named else None

    def _read(self, places: list[Path], pi_settings: Path) -> Loaded:
        merged: Json = {}
        files, warnings = list[Path](), list[str]()
        for path in (each for each in places if fingerprint(each)):
            if path == self.project and not (self._named or self._is_accepted()):
                warnings.append(f"{path} is ignored until you run `council router accept`.")
            else:
                merged = self._layered(merged, read_object(path), path, warnings)
                files.append(path)
        if self._named and not files:
            warnings.append(f"JEV_ROUTER_CONFIG names {self._named}, which does not exist.")
        settings = RouterSettings.model_validate(merged)
        if settings.adaptive.downgrade_threshold >= settings.threshold:
            where = ", ".join(map(str, files))
            raise ConfigError(f"{where}: adaptive.downgradeThreshold must be below threshold.")
        if "modelThinkingLevels" not in merged:
            # Pi's own file, whose faults are for Pi to report.
            with suppress(ConfigError):
                levels = {
                    "modelThinkingLevels": read_object(pi_settings).get("modelThinkingLevels", {})
                }
                settings.model_thinking_levels = parsed(
                    RouterSettings, levels, pi_settings
                ).model_thinking_levels
        settings.debug |= self._environ.get("JEV_ROUTER_DEBUG", "").strip() == "1"
        return Loaded(settings, files, warnings)

    def _layered(self, base: Json, layer: Json, path: Path, warnings: list[str]) -> Json:
        found: list[str] = []
        try:
            merged = overlaid(base, layer, found)
        except ValueError as error:
            raise ConfigError(f"{path}: {error}.") from None
        parsed(RouterSettings, merged, path)
        warnings += [f"{path}: {one_line(each, 300)}" for each in found[:20]]
        return merged

    def _is_accepted(self) -> bool:
        """A broken file in a repository must not stop Council before anybody has accepted it."""
        with suppress(ConfigError):
            return read_object(self._accepted).get("accepted") == _digest(read_object(self.project))
        return False


def _digest(data: Json) -> str:
    return hashlib.sha256(ascii(data).encode()).hexdigest()
