"""What the chair is told about a debate, and members never are."""

from council_tui.core.domain.text import listing, money, plural
from council_tui.core.panel.debate import Debate, MaterialNote, Statement, Voice


def origin_of(voice: Voice, said: Statement) -> str:
    model = f"{said.model}, backup {said.backup}" if said.backup else said.model or "?"
    return {
        "member": model,
        "guest": "guest, provided by the chair",
        "outside": "provided by the chair",
        "steelman": f"assigned to object; written by {model}",
    }[voice.kind]


def weights_differ(debate: Debate) -> bool:
    return len({voice.weight for voice in debate.voices if voice.kind != "steelman"}) > 1


def cost_of(debate: Debate) -> str:
    if not debate.unpriced:
        return money(debate.cost_usd)
    return f"{money(debate.cost_usd)}, plus tokens with no known price"


def material_facts(note: MaterialNote) -> str:
    facts = filter(None, [note.kind, note.encoding, f"{note.size:,} bytes", note.path])
    return f"{note.label} ({', '.join(facts)})"


def materials(debate: Debate) -> str | None:
    listed = [material_facts(each) for each in debate.material_notes]
    blind = f" Sat out, since they cannot see images: {listing(debate.sat_out, 100)}."
    return f"MATERIALS — {'; '.join(listed)}.{blind * bool(debate.sat_out)}" if listed else None


def key(debate: Debate) -> str:
    seats = ", ".join(f"{voice.letter} = {voice.label}" for voice in debate.voices)
    return f"KEY — {seats}. Members saw only the letters."


def guests(debate: Debate) -> str | None:
    names = [voice.label for voice in debate.voices if voice.kind == "guest"]
    said = "is printed once, but was shown to members in every later round. It was not withdrawn."
    return f"GUESTS — The answer of {listing(names, 100)} {said}" if names else None


def steelman(debate: Debate, *, retired: bool, for_a_chair: bool = True) -> list[str]:
    voice = debate.steelman
    if voice is None or not (rounds := debate.rounds_of(voice)):
        return []
    writer = debate.voice_of(voice.member or "")
    said = [
        f"STEELMAN — {writer.label if writer else voice.member} was told to object, in a separate "
        f"request, in round{'s' * (len(rounds) > 1)} {', '.join(map(str, rounds))}. "
        "The objection is nobody's belief. Members were not told that it was assigned."
    ]
    if retired:
        said.append("RETIRED — The steelman stopped because its tenure ended, not because it lost.")
    if rounds[-1] == debate.rounds[-1].number:
        said.append(
            "UNANSWERED — No member has read the last objection, so it is untested. "
            "Another round puts it to them" + (", such as with `revise`." if for_a_chair else ".")
        )
    return said


def weights(debate: Debate) -> str | None:
    if not weights_differ(debate):
        return None
    weighed = (voice for voice in debate.voices if voice.kind != "steelman")
    ordered = sorted(weighed, key=lambda voice: (-voice.weight, voice.member or voice.label))
    return (
        f"WEIGHTS — {', '.join(f'{voice.label} {voice.weight:g}' for voice in ordered)}]\n["
        "Weights are priors, not votes: use them to break a tie and to place the burden of proof. "
        "Evidence outranks them. Related models that agree are not independent witnesses. "
        "A weight of 0 is advice only."
    )


def early_stop(debate: Debate) -> str:
    last = debate.rounds[-1]
    count = plural(len(debate.heard_in(last)), "good answer")
    return f"STOPPED EARLY — Round {last.number} had {count}, and a revision needs two."
