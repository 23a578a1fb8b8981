"""Any roster model as a classifier: by the odds of a letter, or else by asking for a number."""

import math
import re
from collections.abc import Awaitable, Callable

from council_tui.core.domain.conversation import Conversation, UserMessage
from council_tui.core.domain.thinking import without_thinking
from council_tui.core.providers.errors import ProviderError
from council_tui.core.router.classifiers.question import INSTRUCTIONS, OPTIONS, Post, lettered
from council_tui.core.router.conversation_log import Sample

_NUMBER = re.compile(r"(-?(?:\d+(?:\.\d+)?|\.\d+))\s*(%?)")


class Chat:
    def __init__(
        self, ask: Callable[[Conversation], Awaitable[str]], *, has_logprobs: bool
    ) -> None:
        self._ask, self._has_logprobs = ask, has_logprobs

    async def __call__(self, post: Post, model: str, sample: Sample) -> float | None:
        if self._has_logprobs:
            if (p := await _by_letter(post, model, sample)) is not None:
                return p
            self._has_logprobs = False
        classes = "\n".join(f"{name}: {text}" for name, text in OPTIONS.items())
        wanted = "Reply with one number from 0 to 1: the probability that it is complex."
        asked = UserMessage(f"{INSTRUCTIONS}\n\n{classes}\n\n{sample.as_text}\n\n{wanted}")
        numbers = _NUMBER.findall(without_thinking(await self._ask(Conversation(messages=[asked]))))
        # With several, any one of them would be a guess.
        return float(numbers[0][0]) / (100 if numbers[0][1] else 1) if len(numbers) == 1 else None


async def _by_letter(post: Post, model: str, sample: Sample) -> float | None:
    body = {"model": model, "messages": lettered(sample), "max_tokens": 1}
    try:
        reply = await post("/chat/completions", body | {"logprobs": True, "top_logprobs": 20})
    except ProviderError as error:
        if error.retryable or error.outage or error.status in (401, 404):
            raise
        # It refuses to give the odds, or answers in another form.
        return None
    odds = {"A": 0.0, "B": 0.0}
    for first in ((reply["choices"][0].get("logprobs") or {}).get("content") or [])[:1]:
        for each in first.get("top_logprobs") or ():
            if (letter := each["token"].strip()) in odds:
                odds[letter] += math.exp(each["logprob"])
    return odds["B"] / total if (total := sum(odds.values())) else None
