"""A writer's attempts as staffing learns from them: their class, their outcome and their size."""

from collections.abc import Mapping
from typing import NamedTuple

from council_tui.core.domain.token_cost import ApiCost, Usage

# What a class of task adds to every model's ability, and how many times the usual work it is.
_CLASSES: Mapping[str | None, tuple[float, float]] = {
    "tiny": (0.3, 0.5),
    "complex-debugging": (-0.3, 1.5),
    "complex-feature": (-0.3, 1.5),
}
_USUAL = 0.0, 1.0


class Attempted(NamedTuple):
    """How a writer's attempt at a task ended, and in what circumstances."""

    solved: bool
    task_class: str | None = None
    # The models that had failed the task before it.
    after: tuple[str, ...] = ()
    workspace: str | None = None


class AttemptSize(NamedTuple):
    # At its listed price, however it is billed. None if that is unknown.
    usd: float | None
    # Those that count against a cap, which cached ones do not.
    tokens: float


class Used(NamedTuple):
    """The tokens of a writer's first rounds, and how many usual tasks those add up to."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    tasks: float = 0

    def plus(self, usage: Usage, task_class: str | None = None) -> "Used":
        return Used(
            self.input + usage.input_tokens,
            self.output + usage.output_tokens,
            self.cache_read + usage.cache_read_tokens,
            self.cache_write + usage.cache_write_tokens,
            self.tasks + size_of(task_class),
        )

    def at(self, price: ApiCost | None) -> AttemptSize:
        """In all. They are many requests, so the rates for one long request do not apply."""
        counts = self.input, self.output, self.cache_read, self.cache_write
        return AttemptSize(price.of(*counts) if price else None, max(1, self.input + self.output))


def ease_of(task_class: str | None) -> float:
    return _CLASSES.get(task_class, _USUAL)[0]


def size_of(task_class: str | None) -> float:
    return _CLASSES.get(task_class, _USUAL)[1]
