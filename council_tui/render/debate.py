"""A debate's answers and its verdict."""

from council_tui.core import Debate, Statement, Voice
from council_tui.core.domain.text import money
from council_tui.core.panel import chair_notes
from council_tui.render.blocks import Block, Entry, Paragraph, Phrase
from council_tui.render.transcript import prose

_KINDS = {"guest": "guest", "outside": "outside voice", "steelman": "assigned to object"}


def heading_of(debate: Debate, voice: Voice, said: Statement) -> tuple[Phrase, Phrase]:
    """Its name, and what else there is to know of it."""
    facts = [_KINDS.get(voice.kind), f"backup {said.backup}" if said.backup else None]
    if chair_notes.weights_differ(debate) and voice.kind != "steelman":
        facts.append(f"weight {voice.weight:g}")
    if said.tokens and said.cost_usd != 0:
        facts.append("$?" if said.cost_usd is None else money(said.cost_usd))
    name: Phrase = [(f"{voice.letter} ", "accent"), (voice.label, "strong")]
    return name, [(" · ".join(filter(None, facts)), "muted")]


def statement_blocks(said: Statement) -> list[Block]:
    return prose(said.text) if said.text else [Paragraph(said.failure or "", "plain", "✗", "bad")]


def debate_blocks(debate: Debate) -> list[Block]:
    blocks: list[Block] = []
    for each in debate.rounds:
        if len(debate.rounds) > 1:
            blocks += [Paragraph(), Entry([(f"── Round {each.number} ──", "accent")])]
        for voice, said in debate.spoken_in(each):
            name, facts = heading_of(debate, voice, said)
            blocks += [
                Paragraph(),
                Entry([*name, ("  ", "plain"), *facts]),
                *statement_blocks(said),
            ]
    if debate.verdict:
        blocks += [
            Paragraph(),
            Entry([("── Verdict ──", "accent")]),
            *statement_blocks(debate.verdict),
        ]
    return [*blocks, Paragraph(), *_remarks(debate)]


def about_blocks(debate: Debate) -> list[Block]:
    kept = Paragraph(f"Its id is {debate.id}.", "muted")
    return [Paragraph(debate.prompt.strip()), Paragraph(), *_remarks(debate), kept]


def _remarks(debate: Debate) -> list[Block]:
    said = [f"Sent with it: {chair_notes.material_facts(each)}" for each in debate.material_notes]
    said += [f"{label} sat out, since it cannot see images." for label in debate.sat_out]
    if (steelman := debate.steelman) and debate.rounds[-1].number in debate.rounds_of(steelman):
        said.append("No member has read the last objection. Another round puts it to them.")
    return [
        Paragraph(each, "muted") for each in [*said, f"It has cost {chair_notes.cost_of(debate)}."]
    ]
