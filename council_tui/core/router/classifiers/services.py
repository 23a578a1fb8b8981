"""The hosted decision services. Each gives p as it was sent, for the caller to check."""

from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.wire_formats.base import Json
from council_tui.core.router.classifiers.question import INSTRUCTIONS, NAME, OPTIONS, Post
from council_tui.core.router.conversation_log import Sample

_QUESTIONS = {NAME: {"type": "choice", "instructions": INSTRUCTIONS, "criteria": OPTIONS}}


async def system_one(post: Post, model: str, sample: Sample) -> object:
    body = {"model": model, "state": sample.state, "questions": _QUESTIONS}
    return _complex_in(await post("/systemone", body))


async def cloudflare(post: Post, model: str, sample: Sample) -> object:
    reply = await post(
        "/run", {"model": model, "input": {"state": sample.state, "questions": _QUESTIONS}}
    )
    if reply.get("success") is False or reply["result"].get("state", "Completed") != "Completed":
        raise ProviderError("Cloudflare did not complete the classification.")
    return _complex_in(result_in(reply))


async def decisions(post: Post, model: str, sample: Sample) -> object:
    choices = [{"value": name, "description": text} for name, text in OPTIONS.items()]
    question = {"type": "choice", "name": NAME, "instructions": INSTRUCTIONS, "choices": choices}
    reply = await post(
        "/decisions", {"model": model, "input": sample.as_text, "questions": [question]}
    )
    [answer] = [each for each in reply["answers"] if each["name"] == NAME]
    if answer["type"] != "choice":
        raise ProviderError("The classifier refused to answer.")
    return {each["value"]: each["probability"] for each in answer["probabilities"]}.get("complex")


def result_in(reply: Json) -> Json:
    """Cloudflare wraps it once or twice."""
    while isinstance(reply.get("result"), dict):
        reply = reply["result"]
    return reply


def _complex_in(reply: Json) -> object:
    return reply["answers"][NAME]["probabilities"].get("complex")
