"""Putting the built-in agent's parts together for one task."""

from dataclasses import dataclass

from council_tui.core.agents.agent import AgentHost, AgentTask
from council_tui.core.agents.builtin.instructions import Instructions, InstructionSources
from council_tui.core.agents.builtin.loop import AgentLoop
from council_tui.core.agents.builtin.model_source import ModelSource
from council_tui.core.agents.builtin.tools.base import ToolContext
from council_tui.core.agents.builtin.tools.toolbox import Toolbox
from council_tui.core.agents.builtin.turn_throttle import TurnThrottle
from council_tui.core.agents.builtin.turns import Turns
from council_tui.core.checks.checks import Checks
from council_tui.core.domain.conversation import (
    AssistantMessage,
    Conversation,
    Message,
    UserMessage,
)
from council_tui.core.domain.reports import Report
from council_tui.core.workspace.repository import Repository


@dataclass(frozen=True)
class BuiltinAgent:
    repository: Repository
    checks: Checks
    models: ModelSource
    # None for a calibration, whose grades must compare.
    instructions: InstructionSources | None
    throttle: TurnThrottle | None

    async def run(self, task: AgentTask, host: AgentHost) -> Report:
        guard = self.repository.git.guard
        context = ToolContext(
            task.files, self.repository, self.checks, task.check, host.tool_printed, task.shell
        )
        toolbox = Toolbox(task.role, context, task.grants)
        host.began(toolbox.lasting_grants)
        instructions = Instructions(self.instructions, self.repository, task.files, host.noted)
        system = guard.redact(f"{task.system_prompt}\n\n{await instructions.at_start()}".strip())
        conversation = Conversation(system, _opening(task), reasoning_level=task.reasoning_level)
        toolbox.keep_offering(task.resume)
        turns = Turns(self.models, host, self.throttle)
        turns.note_user(task.request)
        loop = AgentLoop(host, toolbox, task.files, guard)
        try:
            return await loop.converse(turns, conversation, instructions)
        finally:
            host.save(conversation.messages)


def _opening(task: AgentTask) -> list[Message]:
    replies = [each for each in task.resume if isinstance(each, AssistantMessage)]
    if task.reasoning_level and replies and not any(each.opaque for each in replies):
        # Without their reasoning, some models think again only once the last turn is closed.
        return [*task.resume, AssistantMessage("I stopped there."), UserMessage(task.text)]
    return [*task.resume, UserMessage(task.text)]
