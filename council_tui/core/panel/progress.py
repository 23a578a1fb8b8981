"""What a caller can watch while a call goes on."""

from collections.abc import Callable
from dataclasses import dataclass, field

from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.thinking import without_thinking
from council_tui.core.panel.debate import Debate


@dataclass
class PanelProgress:
    """A call as it stands. The same object goes on changing."""

    debate: Debate
    _guard: KeyGuard = field(repr=False)
    _drafts: dict[str, list[str]] = field(default_factory=dict, repr=False)
    # By letter: "thinking", or why a request is being made again.
    remarks: dict[str, str] = field(default_factory=dict)

    def draft(self, letter: str) -> str:
        """What a member has written so far in this round."""
        return self._guard.redact_stream(without_thinking("".join(self._drafts.get(letter, ()))))[0]

    def __str__(self) -> str:
        debate = self.debate
        if debate.verdict and not (debate.verdict.text or debate.verdict.failure):
            return "Writing the verdict"
        asked = [(v, s) for v, s in debate.spoken_in(debate.rounds[-1]) if v.member]
        waiting = [voice.label for voice, said in asked if not (said.text or said.failure)]
        answered = f"{sum(bool(said.text) for _, said in asked)} of {len(asked)} answered"
        outstanding = f", waiting for {', '.join(waiting)}" if waiting else ""
        return f"Round {debate.rounds[-1].number}: {answered}{outstanding}"


Watcher = Callable[[PanelProgress], None]
