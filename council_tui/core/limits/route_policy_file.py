"""`route-policy.json`."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.unknown_keys import UnknownKey, unknown_keys
from council_tui.core.limits.route_policy import PROTECTIONS, RoutePolicy
from council_tui.core.store.files import fingerprint, make_folder, read_object, write_atomically
from council_tui.core.store.last_good import NO_WORK, LastGood, key_warnings, parsed

# It has few keys, so "denied" and "allowlist" can be taken for what they are.
_LIKENESS = 0.6


class PolicyFile:
    def __init__(self, path: Path, data_directory: Path, *, saves_copy: bool = True) -> None:
        self.path, self._saves_copy = path, saves_copy
        # A typo must not lift a deny list, so the last good version outlives the process.
        name = hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
        self._copy = data_directory / f".route-policy-{name}.json"
        self._last = LastGood(self._from_copy)
        self._unknown: list[UnknownKey] = []
        # Whether what is in force was written by someone, as opposed to there being no file.
        self._has_good_version = False

    def load(self) -> RoutePolicy:
        return self._last.load(fingerprint(self.path), self._read)

    def obstacle(self) -> str | None:
        """Why no model may be called: what the policy forbids is not known."""
        self.load()
        if self._last.fault and not self._has_good_version:
            return f"{self._last.fault}\n{NO_WORK}"
        if grave := [each for each in self._unknown if each.stands_for(PROTECTIONS)]:
            return f"{key_warnings(self.path, grave)[0]} {NO_WORK}"
        return None

    @property
    def is_broken(self) -> bool:
        return bool(self.obstacle() or self._last.fault)

    def warnings(self) -> list[str]:
        obstacle, fault = self.obstacle(), self._last.fault
        found = [obstacle] if obstacle else []
        if fault and self._has_good_version:
            found.append(f"{fault}\nUntil then, its last good version is in force.")
        keys = key_warnings(self.path, self._unknown)
        return found + [each for each in keys if each not in (obstacle or "")]

    def _read(self) -> RoutePolicy:
        data = read_object(self.path)
        if not data and self.path.exists():
            raise ConfigError(f'{self.path} is empty. For no policy, write {{"version": 1}}.')
        if not data and self.path.is_symlink():
            raise ConfigError(f"{self.path} is a link to nothing. Correct it, or delete it.")
        policy = parsed(RoutePolicy, data, self.path)
        self._unknown = unknown_keys(RoutePolicy, data, _LIKENESS)
        is_good = not any(each.stands_for(PROTECTIONS) for each in self._unknown)
        self._has_good_version = bool(data) and is_good
        if self._saves_copy and is_good:
            self._keep(policy if data else None)
        return policy

    def _keep(self, policy: RoutePolicy | None) -> None:
        with suppress(OSError):
            if policy is None:
                self._copy.unlink(missing_ok=True)
            elif policy != self._saved():
                make_folder(self._copy.parent)
                write_atomically(self._copy, policy.to_json(indent=2))

    def _saved(self) -> RoutePolicy | None:
        with suppress(ConfigError):
            if data := read_object(self._copy):
                return parsed(RoutePolicy, data, self._copy)
        return None

    def _from_copy(self) -> RoutePolicy:
        saved = self._saved()
        self._has_good_version = saved is not None
        return saved or RoutePolicy()
