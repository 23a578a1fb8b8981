"""What a tool is."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, ValidationError

from council_tui.core.agents.agent import ToolOutcome
from council_tui.core.agents.builtin.tools.arguments import fitted
from council_tui.core.agents.file_access import FileAccess, ToolError
from council_tui.core.checks.checks import Checks
from council_tui.core.checks.choose_command import Check
from council_tui.core.domain.conversation import ToolSpec
from council_tui.core.domain.record import Record, problems
from council_tui.core.domain.sandbox_grants import Grants
from council_tui.core.domain.text import one_line
from council_tui.core.workspace.repository import Repository
from council_tui.core.workspace.shell.shell import Shell

# What one result may add to the conversation.
MAX_RESULT_CHARACTERS = 40_000


class Arguments(Record):
    model_config = ConfigDict(alias_generator=None, coerce_numbers_to_str=True)


A = TypeVar("A", bound=Record)


@dataclass(frozen=True)
class ToolContext:
    """Where an expert works."""

    files: FileAccess
    repository: Repository
    checks: Checks
    check: Check | None
    on_output: Callable[[str], None]
    # A writer's, and what its next command is granted.
    shell: Shell | None = None
    grants: Grants = Grants()  # noqa: RUF009


@dataclass(frozen=True)
class Signature(Generic[A]):
    name: str
    description: str
    arguments: type[A]

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, _schema(self.arguments))

    def parse(self, given: Mapping[str, Any]) -> A:
        faults: list[str] = []
        try:
            arguments = self.arguments.model_validate(fitted(given, self.spec.parameters, faults))
        except ValidationError as error:
            faults += problems(error)
        if faults:
            names = ", ".join(self.spec.parameters["properties"]) or "no arguments"
            said = "; ".join(one_line(fault, 200) for fault in faults[:5])
            raise ToolError(
                f"Bad arguments, so nothing was done. {said}. {self.name} takes: {names}."
            )
        return arguments


@dataclass(frozen=True)
class Tool(Signature[A]):
    run: Callable[[ToolContext, A], Awaitable[ToolOutcome]]


@cache
def _schema(arguments: type[Record]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    return {"properties": {}} | _compact(schema, schema.get("$defs", {})) | {"type": "object"}


def _compact(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Only the keywords that every provider accepts and that help a model: each is paid for."""
    if "anyOf" in node:
        node = node["anyOf"][0] | node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    wanted = ("type", "enum", "description", "required")
    kept: dict[str, Any] = {key: node[key] for key in wanted if key in node}
    if "properties" in node:
        kept.pop("description", None)
        kept["properties"] = {k: _compact(v, definitions) for k, v in node["properties"].items()}
    if "items" in node:
        kept["items"] = _compact(node["items"], definitions)
    return kept
