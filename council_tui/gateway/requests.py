"""A client's Chat Completions request, as a conversation."""

import re
from typing import Any, Literal

from pydantic import BaseModel, Field

from council_tui.core.domain.conversation import (
    AssistantMessage,
    Conversation,
    Image,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from council_tui.core.domain.errors import CouncilError
from council_tui.core.providers.wire_formats.base import PartialCall

_DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,")


class _Link(BaseModel):
    url: str


class _Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: _Link | None = None


class _Function(BaseModel):
    name: str = Field(min_length=1)
    description: str | None = None
    parameters: dict[str, Any] | None = None
    arguments: str = ""


class _Tool(BaseModel):
    """Its definition, or a call of it."""

    id: str = ""
    function: _Function

    def spec(self) -> ToolSpec:
        own = self.function
        return ToolSpec(own.name, own.description or "", own.parameters or {"type": "object"})

    def call(self) -> ToolCall:
        return PartialCall(self.id, self.function.name, [self.function.arguments]).complete(False)


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_Part] | None = None
    tool_calls: list[_Tool] | None = None
    tool_call_id: str = ""

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.type == "text")
        return self.content or ""

    @property
    def images(self) -> list[Image]:
        parts = self.content if isinstance(self.content, list) else []
        return [_image(part.image_url.url) for part in parts if part.image_url]


class _Format(BaseModel):
    type: Literal["text"]


class ChatRequest(BaseModel):
    """Other fields are ignored. A demand on the reply that cannot be passed on is refused."""

    model: str
    messages: list[_Message] = Field(min_length=1)
    tools: list[_Tool] | None = None
    tool_choice: Literal["auto"] | None = None
    response_format: _Format | None = None
    n: Literal[1] | None = None
    stream: bool | None = None
    max_tokens: int | None = Field(default=None, gt=0)
    max_completion_tokens: int | None = Field(default=None, gt=0)
    temperature: float | None = Field(default=None, allow_inf_nan=False)
    reasoning_effort: str | None = None

    def conversation(self) -> Conversation:
        tools = [each.spec() for each in self.tools or ()]
        system = [each.text for each in self.messages if each.role in ("system", "developer")]
        made = Conversation("\n\n".join(system), [], tools, self.reasoning_effort)
        for each in self.messages:
            if each.role == "user":
                made.messages.append(UserMessage(each.text or "(no text)", each.images))
            elif each.role == "tool":
                made.messages.append(ToolResult(each.tool_call_id, each.text))
            elif each.role == "assistant" and (each.tool_calls or each.text.strip()):
                calls = [tool.call() for tool in each.tool_calls or ()]
                made.messages.append(AssistantMessage(each.text, calls))
        if not made.messages:
            raise CouncilError("messages: add one from the user.")
        if not isinstance(made.messages[0], UserMessage):
            # Some providers refuse a conversation that the assistant opens.
            made.messages.insert(0, UserMessage("(no text)"))
        return made


def _image(url: str) -> Image:
    if (found := _DATA_URL.match(url)) is None:
        raise CouncilError("image_url: only a base64 data URL can be passed on.")
    return Image(found[1], url[found.end() :])
