"""Playing a debate's rounds, and keeping it after each."""

import asyncio
import re
from collections.abc import Sequence

from council_tui.core.domain.conversation import Conversation, Delta, Restart, UserMessage
from council_tui.core.domain.errors import CouncilError
from council_tui.core.panel import prompts
from council_tui.core.panel.debate import Debate, Round, Statement, Voice
from council_tui.core.panel.debate_files import Debates
from council_tui.core.panel.materials import Loaded
from council_tui.core.panel.member_calls import MemberCalls
from council_tui.core.panel.progress import PanelProgress, Watcher
from council_tui.core.providers.roster.members import Roster
from council_tui.core.store.shield import to_completion


class RoundRunner:
    """One call's work on a debate."""

    def __init__(
        self,
        debate: Debate,
        roster: Roster,
        calls: MemberCalls,
        loaded: Loaded,
        kept_in: Debates | None,
        progress: PanelProgress,
        watcher: Watcher | None,
    ) -> None:
        self._debate, self._calls, self._loaded, self._kept_in = debate, calls, loaded, kept_in
        self._members = {member.id: member for member in roster.members}
        self._progress, self._watcher = progress, watcher or (lambda _: None)

    async def play(self, *, with_steelman: bool, guests: Sequence[Statement] = ()) -> None:
        """The next round."""
        debate, basis = self._debate, self._debate.basis
        number = debate.rounds[-1].number + 1 if debate.rounds else 1
        voices = [voice for id in debate.models if (voice := debate.voice_of(id))]
        asked = [
            (voice, prompts.revision(debate, basis, number, voice) if basis else debate.prompt)
            for voice in voices
        ]
        if with_steelman and basis and (steelman := debate.steelman):
            asked.append((steelman, prompts.objection(debate, basis, steelman)))
        await self._begin([voice for voice, _ in asked])
        said = [Statement(letter=voice.letter) for voice, _ in asked]
        debate.rounds.append(Round(number=number, statements=[*said, *guests]))
        messages = [UserMessage(text, self._loaded.parts) for _, text in asked]
        conversations = [Conversation(debate.system or "", [each]) for each in messages]
        await self._hear([voice for voice, _ in asked], conversations, said)

    async def ask_again(self) -> None:
        """Those that gave no answer in a first round, which has too few to go on from."""
        debate, latest = self._debate, self._debate.rounds[-1]
        voices = debate.unheard
        said = [Statement(letter=voice.letter) for voice in voices]
        await self._begin(voices)
        again = {each.letter for each in said}
        latest.statements = [*(s for s in latest.statements if s.letter not in again), *said]
        asked = Conversation(debate.system or "", [UserMessage(debate.prompt, self._loaded.parts)])
        await self._hear(voices, [asked] * len(voices), said)

    async def sum_up(self) -> None:
        """By the weightiest member that answered last, which sees only letters."""
        debate = self._debate
        heard = next(filter(None, map(debate.members_heard_in, debate.rounds[::-1])), [])
        able = [voice for voice in heard if voice.member in self._members]
        if not able:
            debate.warnings.append("There is no verdict, since no member answered.")
            return
        writer = max(able, key=lambda voice: voice.weight)
        await self._begin([writer])
        debate.verdict = Statement(letter=writer.letter)
        conversation = Conversation(messages=[UserMessage(prompts.summing_up(debate))])
        await self._hear([writer], [conversation], [debate.verdict])

    async def _begin(self, voices: list[Voice]) -> None:
        await self._calls.begin_round([self._members[voice.member or ""] for voice in voices])

    async def _hear(
        self, voices: list[Voice], conversations: list[Conversation], said: list[Statement]
    ) -> None:
        self._progress._drafts.clear()
        self._progress.remarks.clear()
        self._watcher(self._progress)
        try:
            async with asyncio.TaskGroup() as group:
                for turn in zip(voices, conversations, said, strict=True):
                    group.create_task(self._speak(*turn))
        finally:
            for each in said:
                each.failure = None if each.text else each.failure or "It was cancelled."
            await to_completion(self._keep)

    async def _speak(self, voice: Voice, conversation: Conversation, said: Statement) -> None:
        progress, letter = self._progress, voice.letter
        draft = progress._drafts[letter] = []

        def on_delta(delta: Delta) -> None:
            if isinstance(delta, Restart):
                draft.clear()
                progress.remarks[letter] = delta.reason
            else:
                draft.append("" if delta.reasoning else delta.text)
                progress.remarks[letter] = "thinking" if delta.reasoning else ""

        try:
            await self._calls.ask(self._members[voice.member or ""], conversation, said, on_delta)
        finally:
            self._debate.cost_usd = round(self._debate.cost_usd + (said.cost_usd or 0), 8)
            self._debate.unpriced |= said.cost_usd is None and said.tokens > 0
        if said is self._debate.verdict and said.text:
            labels = {each.letter: each.label for each in self._debate.voices}
            said.text = re.sub(r"\[([A-Z]|#\d+)\]", lambda m: labels.get(m[1], m[0]), said.text)
        elif said.text:
            self._debate.verdict = None
        self._watcher(progress)

    def _keep(self) -> None:
        self._calls.end_round()
        warnings = self._debate.warnings
        warnings += [each for each in self._calls.warnings if each not in warnings]
        try:
            if self._kept_in:
                self._kept_in.save(self._debate)
        except CouncilError as error:
            if (warning := f"This debate is not kept. {error}") not in warnings:
                warnings.append(warning)
