"""The tools that one expert holds. A call to any other is refused, whatever the model says."""

from collections.abc import Iterable, Mapping
from typing import Any

from council_tui.core.domain.conversation import ToolCall, ToolSpec
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.roles import GRANTS, WRITE_TOOLS, Role
from council_tui.core.domain.text import clip
from council_tui.core.experts.tools import control
from council_tui.core.experts.tools.base import Outcome, Site, Tool
from council_tui.core.experts.tools.confinement import ToolError
from council_tui.core.experts.tools.editing import EDIT, WRITE
from council_tui.core.experts.tools.grants import GIT_HISTORY, RUN_CHECK
from council_tui.core.experts.tools.reading import LS, READ
from council_tui.core.experts.tools.searching import FIND, GREP
from council_tui.core.experts.tools.shell import BASH

_EVERY: list[Tool[Any]] = [READ, GREP, FIND, LS, EDIT, WRITE, BASH, GIT_HISTORY, RUN_CHECK]
_TOOLS: Mapping[str, Tool[Any]] = {tool.name: tool for tool in _EVERY}


class Toolbox:
    def __init__(self, role: Role, site: Site, grants: Iterable[str] = ()) -> None:
        self._role, self._site = role, site
        self._held = list(role.tools)
        self._once: set[str] = set()
        for name in grants:
            if self.objection_to(name) is None:
                self.grant(name, once=False)

    def specs(self) -> list[ToolSpec]:
        role = self._role
        writer = control.WRITER_FINISH if role.writes else control.FINISH
        asking = (control.REQUEST_DECISION, control.REQUEST_TOOL, control.REPORT_AND_STOP)
        finish = control.JUDGE_FINISH if role.judges else writer
        return [*(_TOOLS[name].spec for name in self._held), *(t.spec for t in asking), finish.spec]

    def objection_to(self, name: str) -> str | None:
        """Why asking a person for this tool would be pointless."""
        if name in self._held:
            return f"You already have {name}."
        if name in WRITE_TOOLS:
            return f"A read-only role can never have {name}. Put your answer in finish."
        if name not in GRANTS:
            return f"No tool is called {clip(name, 60)}. You may ask for: {', '.join(GRANTS)}."
        if not self._site.files.in_git:
            return f"{name} needs a git repository, and this folder is not one."
        if name == RUN_CHECK.name and self._site.check is None:
            return "This task has no check to run."
        return None

    def grant(self, name: str, *, once: bool) -> None:
        self._held.append(name)
        if once:
            self._once.add(name)

    async def run(self, call: ToolCall) -> Outcome:
        try:
            if call.name not in self._held:
                raise ToolError(self._refusal(call.name))
            if call.defect:
                raise ToolError(call.defect)
            tool = _TOOLS[call.name]
            arguments = tool.parse(call.arguments)
            if call.name in self._once:
                self._once.remove(call.name)
                self._held.remove(call.name)
            return await tool.run(self._site, arguments)
        except (ToolError, CouncilError) as error:
            return Outcome(str(error), ok=False)
        except (OSError, UnicodeError) as error:
            return Outcome(self._site.files.relative(f"{call.name} failed: {error}"), ok=False)

    def _refusal(self, name: str) -> str:
        if name in GRANTS:
            return f"You do not have {name}. Ask for it with request_tool."
        names = ", ".join(spec.name for spec in self.specs())
        why = "Your role cannot use" if name in _TOOLS else "There is no tool called"
        return f"{why} {clip(name, 60)}. Your tools are: {names}."
