"""Getting the next reply: choosing the model, and keeping the conversation inside its window."""

from contextlib import suppress

from council_tui.core.agents.agent import AgentHost
from council_tui.core.agents.builtin.model_source import ModelSource
from council_tui.core.agents.builtin.tools.arguments import path_in
from council_tui.core.agents.builtin.turn_throttle import TurnThrottle
from council_tui.core.domain import compaction
from council_tui.core.domain.compaction import NEAR, ROOMY, tokens_in
from council_tui.core.domain.conversation import Conversation, Reply, ToolCall, UserMessage
from council_tui.core.domain.events import Note
from council_tui.core.domain.text import keep_ends, plural
from council_tui.core.domain.thinking import without_thinking
from council_tui.core.providers.errors import ProviderError
from council_tui.core.router.state import Reason

# Compacting that can free less than this share of the window is not worth a request.
_WORTHWHILE = 0.1


class Turns:
    def __init__(self, models: ModelSource, host: AgentHost, throttle: TurnThrottle | None) -> None:
        self._throttle = throttle
        self._models, self._host = models, host
        self._reason: Reason = "user"
        self._steering: list[str] = []
        self._instructions: list[UserMessage] = []
        self._summary = ""
        self._files: dict[str, None] = {}
        # The provider's count of the conversation, and how many messages that covered.
        self._counted: tuple[int, int] | None = None
        # By model: the size at which it overflowed, whatever its window is said to be.
        self._overflowed_at: dict[str, int] = {}

    def note_user(self, text: str, *, is_steering: bool = False) -> None:
        self._models.log.add_user(self._models.next_id(), text)
        self._reason = "user"
        self._steering += [text] * is_steering

    def add_instructions(self, conversation: Conversation, text: str) -> None:
        """A message that no summary replaces."""
        self._instructions.append(message := UserMessage(text))
        conversation.messages.append(message)

    def note_success(self, call: ToolCall) -> None:
        self._models.log.add_success(self._models.next_id(), call.name)
        if call.name in ("edit", "write"):
            self._files[path_in(call)] = None

    async def next(self, conversation: Conversation) -> Reply:
        models, has_overflowed = self._models, False
        if self._throttle:
            await self._throttle.wait_until_idle()
        await self._make_room(conversation)
        await models.choose(self._reason, self._size(conversation))
        while True:
            # Another model may have a smaller window.
            await self._make_room(conversation)
            try:
                reply = await models.complete(conversation, self._host.streamed)
                break
            except ProviderError as error:
                size = self._size(conversation)
                models.log.add_reply(models.next_id(), "", None, is_whole=False)
                if error.failure_type == "missing_context" and not has_overflowed:
                    has_overflowed, self._overflowed_at[models.model] = True, size
                    if not await self._make_room(conversation):
                        raise
                    await models.choose("retry", self._size(conversation))
                elif not await models.fall_back(error, size):
                    raise
        said, is_whole = without_thinking(reply.message.text), not reply.truncated
        models.log.add_reply(models.next_id(), said, models.model, is_whole=is_whole)
        self._reason = "continuation"
        self._counted = reply.usage.prompt_tokens, len(conversation.messages)
        return reply

    def _size(self, conversation: Conversation) -> int:
        """In tokens: what the provider last counted, and an estimate of the rest."""
        if self._counted and self._counted[0]:
            return self._counted[0] + tokens_in(conversation.messages[self._counted[1] :])
        preamble = UserMessage(conversation.system + str(conversation.tools))
        return tokens_in([preamble, *conversation.messages])

    async def _make_room(self, conversation: Conversation) -> bool:
        """Whether anything was taken out."""
        models, messages = self._models, conversation.messages
        window = min(
            filter(None, [models.window, self._overflowed_at.get(models.model)]), default=0
        )
        if not window or (before := self._size(conversation)) < NEAR * window:
            return False
        lasting = tokens_in(self._instructions)
        if (movable := tokens_in(messages[1:]) - lasting) < _WORTHWHILE * window:
            return False
        fixed = max(before - movable, tokens_in(messages[:1]) + lasting)
        dropped = compaction.drop_output(messages, int(before - ROOMY * window))
        done = [f"dropped {plural(dropped, 'old tool output')}"] * bool(dropped)
        left = tokens_in(messages[1:]) - lasting
        # A summary and the latest turn take up to this much again.
        kept = _WORTHWHILE * window / 2 + min(
            _WORTHWHILE * window, tokens_in(messages[compaction.last_turn(messages) :])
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
            return compaction.to_summarise(messages, int(ROOMY * min(window, own_window or window)))

        messages, summary, room = conversation.messages, "", int(_WORTHWHILE * window) // 2
        # What Council itself knows is enough to go on from, if no summary can be had.
        with suppress(ProviderError):
            summary = without_thinking((await self._models.aside(write)).message.text)
        files = sorted({*self._files, *self._host.files_so_far()})
        most = max(1000, room * compaction.BYTES_A_TOKEN)
        self._summary = keep_ends(summary, most)[0] or self._summary
        said = [*self._host.answers_so_far(), *self._steering]
        rest = [each for each in messages if each not in self._instructions]
        task, *later = compaction.summarised(rest, self._summary, said, files, 2 * room)
        messages[:] = [task, *self._instructions, *later]
        return bool(summary)
