"""What every wire format provides, and the parts of a reply that they assemble alike."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from council_tui.core.domain.conversation import Conversation, Reply, TextDelta, ToolCall
from council_tui.core.domain.text import clip
from council_tui.core.providers.roster import Connection

Json = dict[str, Any]


class ReplyReader(Protocol):
    """Folds one reply. A shape it does not expect surfaces as an ordinary Python error."""

    def feed(self, event: Json) -> list[TextDelta]:
        """Take one streamed event, or a whole unstreamed reply."""

    @property
    def ended(self) -> bool:
        """Whether the model has said why it stopped."""

    def finish(self) -> Reply:
        """Raises ProviderError if it stopped for a reason that leaves no usable reply."""


class Wire(Protocol):
    chat_path: str
    models_path: str

    def headers(self, api_key: str) -> dict[str, str]: ...

    def body(self, conversation: Conversation, connection: Connection) -> Json: ...

    def reader(self, origin: str) -> ReplyReader: ...


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)
    opaque: Mapping[str, Any] | None = None

    def add(self, arguments: object) -> None:
        """Some servers send an object where the format says JSON text."""
        if arguments:
            self.fragments.append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )

    def complete(self, truncated: bool) -> ToolCall:
        text, defect = "".join(self.fragments).strip(), None
        try:
            arguments = json.loads(text or "{}", strict=False, parse_constant=str)
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict) or (truncated and not text):
            arguments = {}
            defect = (
                "Your output limit cut the arguments short. Send less in one call."
                if truncated
                else f"The arguments are not a JSON object: {clip(text, 200)}"
            )
        call_id = self.id or f"call_{secrets.token_hex(8)}"
        return ToolCall(call_id, self.name or "unnamed", arguments, defect, self.opaque)
