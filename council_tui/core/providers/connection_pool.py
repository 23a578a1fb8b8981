"""The open connections to models, over HTTP or through Pi."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Self

from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.providers.http_transport import HttpTransport
from council_tui.core.providers.pi.transport import PiTransport
from council_tui.core.providers.roster.members import Connection, Member
from council_tui.core.providers.transport import Transport


class ConnectionPool:
    """Open connections, kept apart by member so that none waits on another's pool."""

    def __init__(self, guard: KeyGuard, environ: Mapping[str, str] | None = None) -> None:
        """Pi runs in `environ`, without its keys."""
        self.guard, self._environ = guard, environ or {}
        self._open: dict[str, list[tuple[Connection, Transport]]] = defaultdict(list)

    def to(self, member: Member, connection: Connection) -> Transport:
        known = self._open[member.id]
        if not (found := next((used for each, used in known if each == connection), None)):
            if connection.format == "pi":
                found = PiTransport(connection, self.guard, self.guard.without_keys(self._environ))
            else:
                found = HttpTransport(connection, self.guard)
            known.append((connection, found))
        return found

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        while self._open:
            for _, transport in self._open.popitem()[1]:
                await transport.aclose()
