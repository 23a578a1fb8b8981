"""`council-config.json`."""

from collections.abc import Mapping
from typing import Any, get_args

from pydantic import ValidationError

from council_tui.core.domain.config import Config, ContentLevel, fold_case
from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.models import BillingType
from council_tui.core.domain.record import problems
from council_tui.core.domain.text import one_line
from council_tui.core.store.files import assign, editing, fingerprint, part, read_object
from council_tui.core.store.paths import Paths

_RECORDING_ON = {
    "expertWindow": "interactive",
    "contentStream": "transcript",
    "redactToolArgs": False,
}
# The settings that are removed are errors without a stream.
_RECORDING_OFF = {
    "expertWindow": "off",
    "contentStream": None,
    "contentByRole": None,
    "autoOpenWindow": None,
}


class ConfigFile:
    def __init__(self, paths: Paths, environ: Mapping[str, str]) -> None:
        self.path = paths.config
        self._must_exist = paths.config_is_named
        self._environ = environ
        self._content_variable = fold_case(environ.get("EXPERT_COUNCIL_CONTENT", ""))
        self._cached: tuple[object, Config] | None = None

    def load(self) -> Config:
        """The settings as they are now: the file is read again whenever it has changed."""
        seen = fingerprint(self.path)
        if seen is None and self._must_exist:
            raise ConfigError(
                f"The configuration file {self.path} does not exist. "
                "Create it, or correct --config or EXPERT_COUNCIL_CONFIG."
            )
        if self._cached is None or self._cached[0] != seen:
            self._cached = seen, self._with_variables(self._parse(read_object(self.path)))
        return self._cached[1]

    def warnings(self) -> list[str]:
        if self._content_variable in ("", *get_args(ContentLevel)):
            return []
        return [
            f'EXPERT_COUNCIL_CONTENT is ignored: "{one_line(self._content_variable, 40)}" '
            f"is not one of {', '.join(get_args(ContentLevel))}."
        ]

    def set_recording(self, on: bool) -> None:
        self.load()
        with editing(self.path) as data:
            section = part(part(data, "security", {}), "observability", {})
            assign(section, _RECORDING_ON if on else _RECORDING_OFF)

    def set_billing(self, name: str, billing: BillingType) -> None:
        self.load()
        with editing(self.path) as data:
            entries = part(part(data, "billing", {}), "providers", {})
            assign(part(entries, name, {}), {"billingType": billing})

    def _parse(self, data: dict[str, Any]) -> Config:
        try:
            return Config.model_validate(data)
        except ValidationError as error:
            faults = "".join(f"\n  {line}" for line in problems(error)[:20])
            raise ConfigError(f"Correct these settings in {self.path}:{faults}") from None

    def _with_variables(self, config: Config) -> Config:
        observability = config.security.observability
        if self._content_variable in get_args(ContentLevel):
            observability.content_stream, observability.content_by_role = self._content_variable, {}
        if fold_case(self._environ.get("EXPERT_COUNCIL_REASONING")) in ("1", "true", "yes"):
            observability.record_reasoning = True
        return config
