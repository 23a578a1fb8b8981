"""A debate as text: for a model that chairs it, and as Markdown for a person."""

import re
from collections.abc import Iterable

from council_tui.core.domain.text import clean
from council_tui.core.panel import chair_notes
from council_tui.core.panel.debate import Debate, Round, Statement, Voice
from council_tui.core.panel.requests import MOST_ROUNDS, DebateRequest

_NOTES = "MATERIALS|STOPPED|CEILING|KEY|GUESTS|STEELMAN|RETIRED|UNANSWERED|WEIGHTS|VERDICT|DEBATE"
_OURS = re.compile(rf"=====.*[^=\s]|#{{7}}|\[(?:{_NOTES}|OUTSIDE|WARNING)\b")


def of_answer(debate: Debate) -> str:
    """One member's bare answer."""
    [(voice, said)] = debate.spoken_in(debate.rounds[0])
    backup = f"[Backup {said.backup} answered: {said.model} at {said.endpoint}.]\n\n"
    return f"{backup * bool(said.backup)}{said.text}" if said.text else _failure(voice, said)


def of_debate(debate: Debate, request: DebateRequest) -> str:
    total, ran = rounds_in(request), len(debate.rounds)
    blocks = _bracketed([chair_notes.materials(debate)])
    for each in debate.rounds:
        blocks += [_banner(each, f" of {total}")] * (total > 1) + _answers(debate, each)
    ceiling = f"CEILING — One call runs {MOST_ROUNDS} rounds. `revise` with round={ran} goes on."
    tenure = request.steelman.tenure if request.steelman else 0
    closing = [
        chair_notes.early_stop(debate) if ran < total else None,
        ceiling if ran == MOST_ROUNDS else None,
        chair_notes.key(debate) if ran > 1 else None,
        chair_notes.guests(debate) if total > 1 else None,
        *chair_notes.steelman(debate, retired=0 < tenure < ran - 1),
        chair_notes.weights(debate),
    ]
    return "\n\n".join([*blocks, *_bracketed(closing), *_ending(debate)])


def of_revision(debate: Debate) -> str:
    """Its latest round alone."""
    latest = debate.rounds[-1]
    earlier = debate.model_copy(update={"rounds": debate.rounds[:-1]})
    heard = earlier.heard_in(earlier.basis) if earlier.basis else []
    shown = f"Members were shown the answers of: {', '.join(voice.label for voice, _ in heard)}."
    outside = ", ".join(voice.label for voice, _ in heard if voice.kind == "outside")
    rerun = f"OUTSIDE VOICES — Not asked again: {outside}. `revision_prompt` gives each its prompt."
    has_spoken = debate.steelman and latest.by(debate.steelman)
    closing = [chair_notes.key(debate), rerun if outside else None]
    closing += [*chair_notes.steelman(debate, retired=False)] if has_spoken else []
    opening = [_banner(latest, ""), *_bracketed([shown, chair_notes.materials(debate)])]
    ending = [*_bracketed([*closing, chair_notes.weights(debate)]), *_ending(debate)]
    return "\n\n".join([*opening, *_answers(debate, latest), *ending])


def as_markdown(debate: Debate) -> str:
    parts = [
        f"# {debate.title}",
        *[_quoted(debate.prompt)] * (debate.prompt.strip() != debate.title),
    ]
    parts += filter(None, [chair_notes.materials(debate)])
    if debate.verdict and debate.verdict.text:
        parts += ["## Verdict", _quoted(debate.verdict.text)]
    for each in debate.rounds:
        parts.append(f"## Round {each.number}")
        for voice, said in debate.spoken_in(each):
            parts.append(
                f"### {voice.letter}. {voice.label} ({chair_notes.origin_of(voice, said)})"
            )
            parts.append(_quoted(said.text or f"No answer: {said.failure}"))
    weights = (chair_notes.weights(debate) or "").replace("]\n[", ". ")
    parts += ["## Notes", *chair_notes.steelman(debate, retired=False, for_a_chair=False)]
    parts += filter(None, [weights])
    return (
        clean("\n\n".join([*parts, f"Debate `{debate.id}` cost {chair_notes.cost_of(debate)}."]))
        + "\n"
    )


def rounds_in(request: DebateRequest) -> int:
    return min(MOST_ROUNDS, max(1, request.rounds))


def _banner(round: Round, of: str) -> str:
    kind = "independent answers" if round.number == 1 else "revised after reading the others"
    return f"########## ROUND {round.number}{of} — {kind} ##########"


def _answers(debate: Debate, round: Round) -> list[str]:
    blocks, weighed = [], chair_notes.weights_differ(debate)
    for voice, said in debate.spoken_in(round):
        weight = f" · weight {voice.weight:g}" * (weighed and voice.kind != "steelman")
        body = _inert(said.text or _failure(voice, said))
        blocks.append(
            f"===== {voice.label} ({chair_notes.origin_of(voice, said)}){weight} =====\n{body}"
        )
    return blocks


def _ending(debate: Debate) -> list[str]:
    blocks = []
    if said := debate.verdict:
        text = _inert(said.text or f"There is none: {said.failure}")
        blocks.append(f"[VERDICT — written by {said.model}]\n{text}")
    kept = (
        f"DEBATE — debate_id {debate.id} continues it. It has cost {chair_notes.cost_of(debate)}."
    )
    return [*blocks, *_bracketed([*(f"WARNING — {each}" for each in debate.warnings), kept])]


def _failure(voice: Voice, said: Statement) -> str:
    return f"[{voice.label} gave no answer: {said.failure}]"


def _inert(text: str) -> str:
    """Escape each line that would read as Council's own, whatever invisible signs it holds."""

    def poses(line: str) -> bool:
        return bool(_OURS.match("".join(filter(str.isprintable, line)).lstrip()))

    return "\n".join("\\" * poses(line) + line for line in clean(text).split("\n"))


def _quoted(text: str) -> str:
    """So that its headings and any open code fence stay its own."""
    return "\n".join(
        f"> {line}".rstrip(" ") if not line else f"> {line}" for line in clean(text).split("\n")
    )


def _bracketed(texts: Iterable[str | None]) -> list[str]:
    return [f"[{text}]" for text in texts if text]
