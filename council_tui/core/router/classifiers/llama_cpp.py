"""Reading p from the next token's probabilities, on a llama.cpp server."""

import math

from council_tui.core.providers.errors import ProviderError
from council_tui.core.router.classifiers.question import Post, lettered
from council_tui.core.router.conversation_log import Sample

_DEPTHS = (256, 4096, 32_768)
_IMPOSSIBLE = -1e30


class LlamaCpp:
    def __init__(self, temperature: float) -> None:
        self._temperature, self._labels = temperature, list[int]()

    async def __call__(self, post: Post, model: str, sample: Sample) -> float:
        self._labels = labels = self._labels or await _label_ids(post, model)
        body = {"messages": lettered(sample), "chat_template_kwargs": {"enable_thinking": False}}
        prompt = (await post("/apply-template", {"model": model} | body))["prompt"]
        prompt += "</think>" * prompt.rstrip().endswith("<think>")
        asking = {"model": model, "prompt": prompt, "n_predict": 1, "temperature": 0}
        asking |= {"post_sampling_probs": False, "cache_prompt": True}
        for depth in _DEPTHS:
            reply = await post("/completion", asking | {"n_probs": depth})
            tops = reply["completion_probabilities"][0]["top_logprobs"]
            found = {each["id"]: each["logprob"] for each in tops if each["id"] in labels}
            if len(found) == 2:
                return probability_of_b(found[labels[0]], found[labels[1]], self._temperature)
        raise ProviderError("The model gives no probability for one of the letters.")


def probability_of_b(a: float, b: float, temperature: float) -> float:
    if max(a, b) <= _IMPOSSIBLE:
        raise ProviderError("The model rules out both letters.")
    # The softmax of two, in a form that cannot overflow.
    return (1 + math.tanh((b - a) / temperature / 2)) / 2


async def _label_ids(post: Post, model: str) -> list[int]:
    async def tokens(text: str) -> list[int]:
        body = {"model": model, "content": text, "add_special": False, "parse_special": False}
        found = (await post("/tokenize", body))["tokens"]
        return [each["id"] if isinstance(each, dict) else each for each in found]

    line, ids = await tokens("\n"), []
    for label in "AB":
        after = await tokens(f"\n{label}")
        own = after[-1:] if after[:-1] == line else await tokens(label)
        ids += own if len(own) == 1 else []
    if len(set(ids)) != 2:
        raise ProviderError("The model has no single token for each letter.")
    return ids
