"""Telling which conversation a client's request continues, from its messages alone.

An entry's id is a hash of it and of all before it. So a conversation needs no id of its own, and
one that is forked or rewound finds the state that it had at that point.
"""

import hashlib
import re
import secrets
from collections import OrderedDict
from dataclasses import dataclass, replace

from council_tui.core.domain.compaction import tokens_in
from council_tui.core.domain.conversation import (
    AssistantMessage,
    Conversation,
    Message,
    Reply,
    ToolResult,
    UserMessage,
)
from council_tui.core.domain.router.branch import Branch
from council_tui.core.domain.router.state import Reason, RouterState
from council_tui.core.store.relay_states import RelayStates

_REMEMBERED_REPLIES = 5000
# The format has no mark for these, so they are known by how Pi words them.
_SUMMARY = "The conversation history before this point was compacted"
_ASIDES = (
    "Attached image(s) from tool result",
    "The following is a summary of a branch",
    "Council: ",
)
_SUMMARISER = "You are a context summarization assistant"
# Nor does it say whether a call succeeded.
_WORKED = re.compile(
    r"success|edited|wrote|written|created|updated|applied|replaced|saved|^ok\b|^done\b|^$"
)
_FAILED = re.compile(
    r"^\W*(error|fail|could not|cannot|unable|no |not |invalid|validation|e[a-z]{3,}:)"
)


@dataclass(frozen=True)
class _Given:
    # As its provider wrote it, with what only that provider may be sent back.
    message: AssistantMessage
    model: str
    state: RouterState | None
    tokens: int
    is_whole: bool


@dataclass
class Recognised:
    conversation: Conversation
    branch: Branch
    # Names it in the logs.
    id: str = ""
    state: RouterState | None = None
    reason: Reason = "continuation"
    context: int = 0


class Memory:
    def __init__(self, states: RelayStates) -> None:
        self.states, self._given = states, OrderedDict[str, _Given]()

    def recognise(self, sent: Conversation) -> Recognised:
        messages: list[Message] = []
        found = Recognised(replace(sent, messages=messages), branch := Branch())
        found.context = tokens_in([UserMessage(sent.system + str(sent.tools))])
        # By the client's call id: the tool, and the provider's own id.
        calls: dict[str, tuple[str, str]] = {}
        for each in sent.messages:
            id = _id_of(each, branch.tip)
            if isinstance(each, AssistantMessage):
                given = self._given.get(each.calls[0].id if each.calls else id)
                given = given if given and len(given.message.calls) == len(each.calls) else None
                own = given.message if given else each
                calls = {a.id: (a.name, b.id) for a, b in zip(each.calls, own.calls, strict=True)}
                model, is_whole = (given.model, given.is_whole) if given else (None, True)
                branch.add_reply(id, each.text, model, is_whole=is_whole)
                found.reason, each = "continuation", own
                if given:
                    found.state, found.context = given.state, given.tokens
            elif isinstance(each, ToolResult):
                tool, call_id = calls.get(each.call_id, ("", each.call_id))
                branch.add_success(id, tool) if _worked(each.text) else branch.add_note(id)
                each = replace(each, call_id=call_id)
            elif each.text.startswith(_SUMMARY):
                branch.add_compaction(id)
            elif each.text.startswith(_ASIDES):
                branch.add_note(id)
            else:
                branch.add_user(id, each.text, has_image=bool(each.attachments))
                found.reason = "user"
            messages.append(each)
            found.id, found.state = found.id or f"served_{id}", self.states.get(id) or found.state
            found.context += tokens_in([each])
        found.reason = "direct" if sent.system.startswith(_SUMMARISER) else found.reason
        return found

    def remember(
        self, tip: str | None, reply: Reply, model: str, state: RouterState | None
    ) -> Reply:
        """As the client gets it: with call ids that no other conversation has."""
        calls = [replace(each, id=f"call_{secrets.token_hex(12)}") for each in reply.message.calls]
        passed_on = AssistantMessage(reply.message.text, calls)
        given = _Given(reply.message, model, state, reply.usage.prompt_tokens, not reply.truncated)
        self._given[calls[0].id if calls else _id_of(passed_on, tip)] = given
        if len(self._given) > _REMEMBERED_REPLIES:
            self._given.popitem(last=False)
        return replace(reply, message=passed_on)


def _id_of(message: Message, before: str | None) -> str:
    calls = message.calls if isinstance(message, AssistantMessage) else ()
    images = message.attachments if isinstance(message, UserMessage) else ()
    content = " ".join(each.id for each in calls) or message.text.strip()
    text = f"{before} {type(message).__name__} {len(images)} {content}"
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _worked(result: str) -> bool:
    opening = result[:200].strip().lower()
    return bool(_WORKED.search(opening)) and not _FAILED.match(opening)
