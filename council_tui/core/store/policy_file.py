"""`route-policy.json`."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.routing.route_policy import RoutePolicy
from council_tui.core.domain.text import clean, listing
from council_tui.core.store.files import fingerprint, make_folder, read_object, write_atomically
from council_tui.core.store.last_good import LastGood, parsed


class PolicyFile:
    def __init__(self, path: Path, data_directory: Path) -> None:
        self.path = path
        # A typo must not lift a deny list, so the last good version outlives the process.
        name = hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
        self._copy = data_directory / f".route-policy-{name}.json"
        self._last = LastGood(self._from_copy, "the last good policy, if there was one, holds")

    def load(self) -> RoutePolicy:
        return self._last.load(fingerprint(self.path), self._read)

    def warnings(self) -> list[str]:
        unknown = list(self.load().unknown_keys())
        if self._last.problem:
            return [self._last.problem]
        return [clean(f"{self.path} has keys that mean nothing: {listing(unknown)}.")] * bool(
            unknown
        )

    def _read(self) -> RoutePolicy:
        data = read_object(self.path)
        if not data and self.path.exists():
            raise ConfigError(f'{self.path} is empty. For no policy, write {{"version": 1}}.')
        policy = parsed(RoutePolicy, data, self.path)
        with suppress(OSError):
            if not data:
                self._copy.unlink(missing_ok=True)
            elif policy != self._from_copy():
                make_folder(self._copy.parent)
                write_atomically(self._copy, policy.to_json(indent=2))
        return policy

    def _from_copy(self) -> RoutePolicy:
        with suppress(ConfigError):
            return parsed(RoutePolicy, read_object(self._copy), self._copy)
        return RoutePolicy()
