"""Making a conversation smaller: first its old tool output, then all that a summary can replace."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from council_tui.core.agents.agent import AgentHost
from council_tui.core.agents.builtin.model_source import ModelSource
from council_tui.core.agents.builtin.tools.line_numbers import DROPPED
from council_tui.core.domain.conversation import (
    BYTES_A_TOKEN,
    NEAR,
    AssistantMessage,
    Conversation,
    Message,
    ToolResult,
    UserMessage,
    as_text,
    tokens_in,
)
from council_tui.core.domain.events import Note
from council_tui.core.domain.text import keep_ends, listing, plural
from council_tui.core.domain.thinking import without_thinking
from council_tui.core.providers.errors import ProviderError

# Compacting aims at this share of the window.
ROOMY = 0.5
# Compacting that can free less than this share is not worth a request.
_WORTHWHILE = 0.1
_SUMMARISE = """\
Below is the record of your work on a task. It has grown too long, so you will go on from your \
summary of it alone. In at most 400 words, say what you have learned, what you decided and why, \
what you changed, what failed, and what remains. Keep exact paths, names and errors."""


class Compactor:
    """Keeps one conversation inside the window of whichever model gets it."""

    def __init__(self, models: ModelSource, host: AgentHost) -> None:
        self._models, self._host = models, host
        # Their names outlast any summary, as do the user's words and the instructions.
        self.files: set[str] = set()
        # By model: the size at which it overflowed, whatever its window is said to be.
        self.overflowed_at: dict[str, int] = {}
        self._summary = ""
        # The provider's count of the conversation, and how many messages that covered.
        self._counted: tuple[int, int] | None = None

    def note_count(self, conversation: Conversation, tokens: int) -> None:
        self._counted = tokens, len(conversation.messages)

    def size(self, conversation: Conversation) -> int:
        """In tokens: what the provider last counted, and an estimate of the rest."""
        if self._counted and self._counted[0]:
            return self._counted[0] + tokens_in(conversation.messages[self._counted[1] :])
        preamble = UserMessage(conversation.system + str(conversation.tools))
        return tokens_in([preamble, *conversation.messages])

    async def make_room(self, conversation: Conversation) -> bool:
        """Whether anything was taken out."""
        models, messages = self._models, conversation.messages
        window = min(filter(None, [models.window, self.overflowed_at.get(models.model)]), default=0)
        if not window or (before := self.size(conversation)) < NEAR * window:
            return False
        lasting = tokens_in(filter(_is_lasting, messages))
        if (movable := tokens_in(messages[1:]) - lasting) < _WORTHWHILE * window:
            return False
        fixed = max(before - movable, tokens_in(messages[:1]) + lasting)
        dropped = drop_output(messages, int(before - ROOMY * window))
        done = [f"dropped {plural(dropped, 'old tool output')}"] * bool(dropped)
        left = tokens_in(messages[1:]) - lasting
        # A summary and the latest turn take up to this much again.
        kept = _WORTHWHILE * window / 2 + min(
            _WORTHWHILE * window, tokens_in(messages[last_turn(messages) :])
        )
        if fixed + left > (NEAR - _WORTHWHILE) * window and left - kept >= _WORTHWHILE * window:
            has_summary = await self._summarise(conversation, window)
            failed = "dropped the earlier turns, since no summary of them could be had"
            done.append("summarised the earlier turns" if has_summary else failed)
        if not done:
            return False
        self._counted = (after := fixed + tokens_in(messages[1:]) - lasting), len(messages)
        models.log.add_compaction(models.next_id())
        said = f"Compacted from about {before:,} tokens to {after:,}: {' and '.join(done)}."
        self._host.noted(Note(kind="compacted", text=said))
        return True

    async def _summarise(self, conversation: Conversation, window: int) -> bool:
        def write(own_window: int | None) -> Conversation:
            return to_summarise(messages, int(ROOMY * min(window, own_window or window)))

        messages, summary, room = conversation.messages, "", int(_WORTHWHILE * window) // 2
        # What Council itself knows is enough to go on from, if no summary can be had.
        with suppress(ProviderError):
            summary = without_thinking((await self._models.aside(write)).message.text)
        files = sorted({*self.files, *self._host.files_so_far()})
        most = max(1000, room * BYTES_A_TOKEN)
        self._summary = keep_ends(summary, most)[0] or self._summary
        said = self._host.words_so_far()
        rest = [each for each in messages if not _is_lasting(each)]
        task, *later = summarised(rest, self._summary, said, files, 2 * room)
        messages[:] = [task, *filter(_is_lasting, messages), *later]
        return bool(summary)


def _is_lasting(message: Message) -> bool:
    return isinstance(message, UserMessage) and message.is_lasting


def last_turn(messages: Sequence[Message]) -> int:
    """Where the latest reply is. The model has yet to read what follows it."""
    places = range(len(messages) - 1, 0, -1)
    return next((n for n in places if isinstance(messages[n], AssistantMessage)), len(messages))


def drop_output(messages: list[Message], wanted: int) -> int:
    """Oldest first, until about `wanted` tokens are freed. Returns how many results went."""
    count = 0
    for place, each in enumerate(messages[: last_turn(messages)]):
        if wanted > 0 and isinstance(each, ToolResult) and len(each.text) > 3 * len(DROPPED):
            messages[place] = replace(each, text=DROPPED)
            wanted -= tokens_in([each]) - tokens_in([messages[place]])
            count += 1
    return count


def to_summarise(messages: Sequence[Message], most_tokens: int) -> Conversation:
    """As plain text, which any model can read, with or without tools."""
    names = {UserMessage: "user", AssistantMessage: "you", ToolResult: "result"}
    parts = (f"[{names[type(each)]}]\n{keep_ends(as_text(each), 6000)[0]}" for each in messages)
    record = keep_ends("\n\n".join(parts), most_tokens * BYTES_A_TOKEN)[0]
    return Conversation(messages=[UserMessage(f"{_SUMMARISE}\n\n{record}")])


def summarised(
    messages: Sequence[Message], summary: str, said: Sequence[str], files: Sequence[str], room: int
) -> list[Message]:
    """The task, what the user has `said` and the `files` are kept, whatever the summary."""
    parts = ["## Your work so far\nThe earlier turns were replaced to save room.", summary]
    parts += ["## The user has said\n" + "\n".join(f"- {each}" for each in said)] * bool(said)
    parts += [f"## Files that you have changed\n{listing(files, 200)}"] * bool(files)
    latest = list(messages[last_turn(messages) :])
    results = [place for place, each in enumerate(latest) if isinstance(each, ToolResult)]
    for place in results if tokens_in(latest) > room else ():
        share = max(200, room * BYTES_A_TOKEN // len(results))
        latest[place] = replace(latest[place], text=keep_ends(latest[place].text, share)[0])
    if tokens_in(latest) > 2 * room:
        # The reply itself is what is large. The summary covers it.
        latest = [each for each in latest if isinstance(each, UserMessage)]
    return [messages[0], UserMessage("\n\n".join(filter(None, parts))), *latest]
