"""The tools that one expert holds. A call to any other is refused, whatever the model says."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from council_tui.core.agents.agent import ToolOutcome
from council_tui.core.agents.builtin.tools import ask_and_finish
from council_tui.core.agents.builtin.tools.base import Tool, ToolContext
from council_tui.core.agents.builtin.tools.bash import BASH
from council_tui.core.agents.builtin.tools.edit import EDIT, WRITE
from council_tui.core.agents.builtin.tools.find import FIND
from council_tui.core.agents.builtin.tools.granted_tools import GIT_HISTORY, RUN_CHECK
from council_tui.core.agents.builtin.tools.grep import GREP
from council_tui.core.agents.builtin.tools.read import LS, READ
from council_tui.core.agents.file_access import SecretFileError, ToolError
from council_tui.core.domain.conversation import AssistantMessage, Message, ToolCall, ToolSpec
from council_tui.core.domain.errors import CouncilError, is_disk_full
from council_tui.core.domain.roles import GRANTS, VARIABLE, WRITE_TOOLS, Role
from council_tui.core.domain.roles import READ as READ_GRANT
from council_tui.core.domain.sandbox_grants import Grants, widens_the_sandbox
from council_tui.core.domain.text import clip
from council_tui.core.store.environment import home_folder

_EVERY: list[Tool[Any]] = [READ, GREP, FIND, LS, EDIT, WRITE, BASH, GIT_HISTORY, RUN_CHECK]
_TOOLS: Mapping[str, Tool[Any]] = {tool.name: tool for tool in _EVERY}


class Toolbox:
    def __init__(self, role: Role, context: ToolContext, grants: Iterable[str] = ()) -> None:
        self._role, self._context = role, context
        self.user_home = home_folder(context.files.git.environ)
        self._held = [*role.tools, *["bash"] * bool(context.shell and not role.edits)]
        # A spent grant stays on offer, or the request would no longer begin as the last one did.
        self._offered = dict.fromkeys(self._held)
        self._once: set[str] = set()
        for name in grants:
            # An unconfined writer needs no "network", but a later check of its change may.
            if self.objection_to(name) is None or (name == "network" and role.edits):
                self.grant(name, once=False)

    def specs(self) -> list[ToolSpec]:
        role = self._role
        writer = ask_and_finish.WRITER_FINISH if role.edits else ask_and_finish.FINISH
        asking = (
            ask_and_finish.REQUEST_DECISION,
            ask_and_finish.REQUEST_TOOL,
            ask_and_finish.REPORT_AND_STOP,
        )
        finish = ask_and_finish.JUDGE_FINISH if role.judges else writer
        return [
            *(_TOOLS[name].spec for name in self._offered if name in _TOOLS),
            *(t.spec for t in asking),
            finish.spec,
        ]

    def keep_offering(self, earlier: Sequence[Message]) -> None:
        """The granted tools that an earlier round called. It must ask again to use one."""
        replies = (each for each in earlier if isinstance(each, AssistantMessage))
        called = (call.name for each in replies for call in each.calls)
        self._offered |= dict.fromkeys(name for name in called if name in GRANTS)

    @property
    def lasting_grants(self) -> list[str]:
        granted = (name for name in self._held if name in GRANTS or widens_the_sandbox(name))
        return [name for name in granted if name not in self._once]

    def objection_to(self, name: str) -> str | None:
        """Why asking a person for this tool would be pointless."""
        if name in self._held:
            return f"You already have {name}."
        if name in WRITE_TOOLS or (widens_the_sandbox(name) and not self._role.edits):
            return f"A read-only role can never have {name}. Put your answer in finish."
        if name.startswith((READ_GRANT, VARIABLE)):
            return self._objection_to_more(Grants.named([name]))
        if name not in GRANTS:
            return f"No tool is called {clip(name, 60)}. You may ask for: {', '.join(GRANTS)}."
        if name == "network" and not (self._context.shell and self._context.shell.is_confined):
            return "Your commands can already use the network."
        if name in _TOOLS and not self._context.files.in_git:
            return f"{name} needs a git repository, and this folder is not one."
        if name == RUN_CHECK.name and self._context.check is None:
            return "This task has no check to run."
        return None

    def _objection_to_more(self, wanted: Grants) -> str | None:
        repository = self._context.repository
        if not all(
            Path(p).is_absolute() and repository.sandbox.may_be_granted(Path(p))
            for p in wanted.paths
        ):
            return "That path cannot be granted. Go on without it."
        if not set(wanted.variables) <= repository.launcher.environment().keys():
            return "That variable cannot be granted. Go on without it."
        return None

    def grant(self, name: str, *, once: bool) -> None:
        self._held.append(name)
        self._offered[name] = None
        if once:
            self._once.add(name)
        elif check := self._context.check:
            check = replace(check, grants=Grants.named(self.lasting_grants))
            self._context = replace(self._context, check=check)

    async def run(self, call: ToolCall) -> ToolOutcome:
        try:
            if call.name not in self._held or call.name not in _TOOLS:
                raise ToolError(self._refusal(call.name))
            if call.defect:
                raise ToolError(call.defect)
            tool = _TOOLS[call.name]
            arguments = tool.parse(call.arguments)
            self._use(call.name)
            return await self._with_grants(tool, arguments)
        except (ToolError, CouncilError, OSError, UnicodeError) as error:
            if is_disk_full(error):
                raise
            if isinstance(error, ToolError | CouncilError):
                return ToolOutcome(str(error), ok=False)
            return ToolOutcome(
                self._context.files.relative(f"{call.name} failed: {error}"), ok=False
            )

    async def _with_grants(self, tool: Tool[Any], arguments: object) -> ToolOutcome:
        context = self._context
        if tool is BASH:
            held = [name for name in [*self._held] if widens_the_sandbox(name) and self._use(name)]
            context = replace(context, grants=Grants.named(held))
        try:
            return await tool.run(context, arguments)
        except SecretFileError:
            # Only now is it known that the call needs the grant. It has done nothing yet.
            if not self._use("secret_files"):
                raise
        opened = replace(context.files, opens_secrets=True)
        return await tool.run(replace(context, files=opened), arguments)

    def _use(self, name: str) -> bool:
        """Whether it is held. One that was granted once is then gone."""
        is_held = name in self._held
        if name in self._once:
            self._once.remove(name)
            self._held.remove(name)
        return is_held

    def _refusal(self, name: str) -> str:
        if name in self._held:
            return f"{name} is a permission, not a tool. Just use your other tools."
        if name in GRANTS:
            return f"You do not have {name}. Ask for it with request_tool."
        spent = self._offered.keys() - self._held
        names = ", ".join(spec.name for spec in self.specs() if spec.name not in spent)
        why = "Your role cannot use" if name in _TOOLS else "There is no tool called"
        return f"{why} {clip(name, 60)}. Your tools are: {names}."
