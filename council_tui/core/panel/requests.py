"""What a caller asks of the panel."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from council_tui.core.domain.config import Dollars, Weight
from council_tui.core.domain.record import Record, Request
from council_tui.core.domain.text import encodable

MOST_ROUNDS = 3
MOST_OUTSIDERS = 100
Text = Annotated[
    str,
    Field(max_length=2_000_000),
    BeforeValidator(lambda value: encodable(value) if isinstance(value, str) else value),
]


class Material(Record):
    """A file or a text that every member reads first. Give path or text."""

    label: str = ""
    path: str = ""
    text: str = ""


class Guest(Record):
    """A ready-made answer, which members read from round 2 on."""

    label: str
    text: Text
    weight: Weight = 1


class Steelman(Record):
    """An extra seat that attacks the consensus. model: its writer. tenure: rounds, 0 for all."""

    model: str = ""
    tenure: int = 0


class PriorAnswer(Record):
    """With model, that member's own answer. Otherwise an outside voice."""

    text: Text
    model: str | None = None
    label: str | None = None
    weight: Weight = 1


class PanelMember(Record):
    id: str
    label: str
    model: str
    # Why it cannot be asked now, if so.
    problem: str | None = None
    usual: bool


class PanelRequest(Request):
    # Members' ids. By default every enabled member, or those of the debate that is continued.
    models: list[str] | None = None
    system: Text | None = None
    materials: list[Material] | None = None
    guests: list[Guest] | None = Field(default=None, max_length=MOST_OUTSIDERS)
    steelman: Steelman | None = None
    # End with a short summary, which costs one more request.
    verdict: bool = False
    # Send materials that look like secrets, which are otherwise refused.
    allow_secrets: bool = False
    budget_usd: Dollars | None = None


class DebateRequest(PanelRequest):
    prompt: Text
    rounds: int = 1


class ReviseRequest(PanelRequest):
    """One more round: of a kept debate, or from a prompt and answers."""

    debate_id: str | None = Field(default=None, max_length=200)
    prompt: Text = ""
    answers: list[PriorAnswer] = Field(default_factory=list, max_length=2 * MOST_OUTSIDERS)
    # The round that `answers` come from. A kept debate knows its own.
    round: int = 1
