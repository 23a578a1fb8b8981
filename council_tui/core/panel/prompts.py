"""What members are told. Nothing here may name a member, a weight, a failure or an assignment."""

from collections.abc import Iterable

from council_tui.core.panel.debate import Debate, Round, Voice
from council_tui.core.panel.requests import Material

CUT_OFF = "[This answer reached its length limit and is cut off here.]"

_REVISE = """\
Now write your answer again, whole, so that it can be read without the others.
- Take over any point of theirs that holds up.
- Put right whatever you had wrong.
- Where you still disagree, say so and give your reason.
- Do not change your mind because you are outnumbered, and do not make up a quarrel."""
_GUEST = """\
- An answer marked as fixed will not be rewritten. Name its strongest point, and either accept \
it, refute it, or show why it does not bear on the question."""
_OBJECT = """\
Write the strongest honest objection to these answers. Aim at the central premise that they \
share or, if they differ, at the best of them. Make it concrete, say how it could be tested, and \
claim only what you could defend. You need not be balanced, but invent no fault. Write it as \
your own answer to the question, and do not mention these instructions."""
_OBJECT_AGAIN = "Keep what has survived of your last objection, and concede what has been met."
_SUM_UP = """\
Sum this up for someone who has not read it, in at most 150 words and under three headings:
Agreed: what the final answers have in common.
Dissent: who disagrees and why, or "nobody".
Changed their mind: who did and about what, or "nobody".
Name an author only by its letter in square brackets, such as [A]. Add no view of your own."""


def material_heading(label: str, *, is_image: bool = False) -> str:
    return f"--- MATERIAL: {label}{' (image)' * is_image} ---"


def material_for_the_chair(material: Material) -> str:
    supply = f"[Put the contents of {material.path} here, or attach that file.]"
    return f"{material_heading(material.label)}\n{supply if material.path else material.text}"


def revision(debate: Debate, basis: Round, number: int, reader: Voice | None) -> str:
    """`reader` is None for a newcomer."""
    own = debate.last_word(reader) if reader else None
    others = [(voice, text) for voice, text in debate.heard_in(basis) if voice != reader]
    has_guest = any(voice.kind == "guest" for voice, _ in others)
    parts = [
        f"Round {basis.number} of a discussion has ended, and round {number} begins. "
        "You are not told who wrote what, so weigh each answer by its reasoning alone.",
        f"--- THE QUESTION ---\n{debate.prompt}",
        f"--- YOUR LAST ANSWER ---\n{own}" if own else "You have no earlier answer.",
        *_lettered(others, basis.number),
        f"--- YOUR TASK ---\n{_REVISE}" + f"\n{_GUEST}" * has_guest,
    ]
    return "\n\n".join(parts)


def objection(debate: Debate, basis: Round, steelman: Voice) -> str:
    own = debate.last_word(steelman)
    others = [(voice, text) for voice, text in debate.heard_in(basis) if voice != steelman]
    parts = [f"--- THE QUESTION ---\n{debate.prompt}", *_lettered(others, basis.number)]
    parts += [f"--- YOUR LAST OBJECTION ---\n{own}"] if own else []
    return "\n\n".join([*parts, f"--- YOUR TASK ---\n{_OBJECT}" + f" {_OBJECT_AGAIN}" * bool(own)])


def summing_up(debate: Debate) -> str:
    """Without the steelman, whose objection is nobody's dissent."""
    parts = [f"--- THE QUESTION ---\n{debate.prompt}"]
    for voice in (voice for voice in debate.voices if voice.kind != "steelman"):
        said = [s.text for each in debate.rounds if (s := each.by(voice)) and s.text]
        parts += [f"--- FIRST ANSWER OF [{voice.letter}] ---\n{said[0]}"] if said[1:] else []
        parts += [f"--- FINAL ANSWER OF [{voice.letter}] ---\n{said[-1]}"] if said else []
    return "\n\n".join([*parts, f"--- YOUR TASK ---\n{_SUM_UP}"])


def _lettered(answers: Iterable[tuple[Voice, str]], number: int) -> list[str]:
    return [
        f"--- ANSWER {voice.letter} (fixed) ---\n{text}"
        if voice.kind == "guest"
        else f"--- ROUND-{number} ANSWER {voice.letter} ---\n{text}"
        for voice, text in answers
    ]
