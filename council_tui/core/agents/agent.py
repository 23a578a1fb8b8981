"""The seam between an execution and whatever does its work.

The execution keeps the worktree, the clock, the record and the check. An agent gets a task, tells
its host what it does, and returns its report. It is stopped by being cancelled.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from council_tui.core.agents.file_access import FileAccess
from council_tui.core.checks.choose_command import Check
from council_tui.core.domain.conversation import Delta, Message, ToolCall
from council_tui.core.domain.events import Note
from council_tui.core.domain.interactions import Answer, DecisionRequest, ToolRequest
from council_tui.core.domain.reports import Report
from council_tui.core.domain.roles import Role
from council_tui.core.workspace.shell.shell import Shell


@dataclass(frozen=True)
class AgentTask:
    role: Role
    system_prompt: str
    # The task, with whatever earlier seats have handed over. With `resume`, only what is new.
    # Neither text holds a key.
    text: str
    # Only the user's own latest words.
    request: str
    reasoning_level: str | None
    # What it may touch. A judge's shell is on a throwaway copy, and a reader has none.
    files: FileAccess
    shell: Shell | None
    check: Check | None
    # From the settings, and from its earlier rounds in this job.
    grants: Sequence[str]
    # The conversation that it goes on with, as `AgentHost.save` was last given it.
    resume: Sequence[Message] = ()


@dataclass(frozen=True)
class ToolOutcome:
    text: str
    ok: bool = True
    added: int | None = None
    removed: int | None = None


class AgentHost(Protocol):
    """What an agent tells, and asks of, the execution that it works in."""

    def began(self, grants: list[str]) -> None:
        """Before its first turn, with those of the task's grants that apply."""

    def granted(self, grants: list[str]) -> None:
        """All that it now holds for good."""

    def streamed(self, delta: Delta) -> None: ...

    def replied(self, text: str) -> None: ...

    def noted(self, note: Note) -> None: ...

    def tool_started(self, call: ToolCall) -> None: ...

    def tool_printed(self, text: str) -> None: ...

    def tool_finished(self, call: ToolCall, outcome: ToolOutcome) -> None: ...

    async def turn_ended(self, written: list[Path], *, is_worth_saving: bool) -> None:
        """`written` are the files that it wrote by name, and so meant."""

    def save(self, messages: Sequence[Message]) -> None:
        """The whole conversation, whenever it has grown."""

    def take_steering(self) -> list[str]:
        """The user's messages since it last asked."""

    def has_steering(self) -> bool: ...

    def take_nudges(self) -> list[str]:
        """Council's own advice since it last asked."""

    def has_had_its_turns(self) -> bool:
        """It was told that its last turn had come, and has taken that."""

    async def ask(self, request: DecisionRequest | ToolRequest) -> Answer | None:
        """None if nobody answers."""

    def words_so_far(self) -> list[str]:
        """All that the user has said in its thread."""

    def files_so_far(self) -> list[str]: ...


class Agent(Protocol):
    async def run(self, task: AgentTask, host: AgentHost) -> Report:
        """It raises ProviderError if its model fails, and BudgetReachedError at a budget."""
