"""One roster model as a classifier, through whichever adapter it needs."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from council_tui.core.domain.conversation import Conversation
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.token_cost import Usage
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.http_transport import HttpTransport
from council_tui.core.providers.roster.members import Member
from council_tui.core.providers.transport import RequestHook
from council_tui.core.providers.wire_formats.base import Json
from council_tui.core.router.classifiers import services
from council_tui.core.router.classifiers.chat import Chat
from council_tui.core.router.classifiers.llama_cpp import LlamaCpp
from council_tui.core.router.classifiers.question import Post
from council_tui.core.router.conversation_log import Sample

# Enough for a model that thinks briefly before its number.
_MOST_TOKENS = 400
# What a user may have put at the end of `base_url`, which the adapter adds or has no use for.
_ENDINGS = ("/systemone", "/run", "/decisions")


class Classifier:
    """It makes one attempt, with no retry and no backup."""

    def __init__(self, member: Member, temperature: float | None, guard: KeyGuard) -> None:
        self.api, own = member.classifier_api or "chat", member.connections[0]
        url = own.base_url
        for ending in ("/v1",) if self.api == "llama-cpp-classify" else _ENDINGS:
            url = url.removesuffix(ending)
        self._connection = replace(own, base_url=url, max_tokens=_MOST_TOKENS)
        self._transport = HttpTransport(self._connection, guard)
        self._adapters: dict[str, Callable[[Post, str, Sample], Awaitable[object]]] = {
            "typesafe-system-one": services.system_one,
            "cloudflare-workers-ai-system-one": services.cloudflare,
            "openai-decisions": services.decisions,
            "llama-cpp-classify": LlamaCpp(temperature or 1),
        }
        self._has_logprobs = own.format == "openai"

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def classify(self, sample: Sample, hook: RequestHook) -> object:
        """What it gave as p. A reply of another shape raises an ordinary Python error."""

        async def post(path: str, body: Json) -> Json:
            size = len(json.dumps(body))
            await hook.admit(self._connection.key, size, _MOST_TOKENS)
            # One that Council stops waiting for, or that comes with no count, is billed too.
            usage = Usage(input_tokens=size // 4 + 1, approximate=True)
            try:
                reply = await self._transport.post(path, body)
                with suppress(ValueError, AttributeError, TypeError):
                    usage = counted if (counted := _usage_in(reply, size)).tokens else usage
                return reply
            except ProviderError as error:
                usage = usage if error.sent else Usage()
                raise
            finally:
                hook.settle(usage)

        async def ask(conversation: Conversation) -> str:
            self._has_logprobs = False
            return (await self._transport.complete(conversation, lambda _: None, hook)).message.text

        adapter = self._adapters.get(self.api) or Chat(ask, has_logprobs=self._has_logprobs)
        return await adapter(post, self._connection.model, sample)


def _usage_in(reply: Json, size: int) -> Usage:
    """No more than the request could have used, or nonsense would use up a budget."""
    counts = services.result_in(reply).get("usage") or {}
    return Usage(
        input_tokens=min(
            counts.get("input_tokens") or counts.get("prompt_tokens") or 0, size + 1000
        ),
        output_tokens=min(
            counts.get("output_tokens") or counts.get("completion_tokens") or 0, _MOST_TOKENS
        ),
    )
