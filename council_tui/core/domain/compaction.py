"""Making a conversation smaller: first its old tool output, then all that a summary can replace."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from council_tui.core.domain.conversation import (
    AssistantMessage,
    Conversation,
    Message,
    ToolResult,
    UserMessage,
)
from council_tui.core.domain.text import encodable, keep_ends, listing

# Compacting begins at the first share of the window, and aims at the second.
NEAR, ROOMY = 0.8, 0.5
# Fewer than most text has, so that an estimate errs on the large side.
BYTES_A_TOKEN = 3
DROPPED = "[This output was dropped to save room. Make the call again if you need it.]"
_SUMMARISE = """\
Below is the record of your work on a task. It has grown too long, so you will go on from your \
summary of it alone. In at most 400 words, say what you have learned, what you decided and why, \
what you changed, what failed, and what remains. Keep exact paths, names and errors."""


def tokens_in(messages: Iterable[Message]) -> int:
    return sum(len(encodable(_written(each)).encode()) + 12 for each in messages) // BYTES_A_TOKEN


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
    parts = (f"[{names[type(each)]}]\n{keep_ends(_written(each), 6000)[0]}" for each in messages)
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


def _written(message: Message) -> str:
    calls = message.calls if isinstance(message, AssistantMessage) else ()
    written = (f"{each.name} {each.arguments_json}" for each in calls)
    return "\n".join([message.text, *written])
