"""A debate's answers and its verdict."""

from council_tui.core import Debate, Statement, Voice
from council_tui.core.domain.panel import notes
from council_tui.core.domain.text import money
from council_tui.render.blocks import Block, Entry, Paragraph, Phrase
from council_tui.render.transcript import prose

_KINDS = {"guest": "guest", "outside": "outside voice", "steelman": "assigned to object"}


def heading_of(debate: Debate, voice: Voice, said: Statement) -> Phrase:
    facts = [_KINDS.get(voice.kind), f"backup {said.backup}" if said.backup else None]
    if notes.weights_differ(debate) and voice.kind != "steelman":
        facts.append(f"weight {voice.weight:g}")
    if said.tokens and said.cost_usd != 0:
        facts.append("$?" if said.cost_usd is None else money(said.cost_usd))
    rest = "".join(f" · {fact}" for fact in facts if fact)
    return [(f"{voice.letter} ", "accent"), (voice.label, "strong"), (rest, "muted")]


def statement_blocks(said: Statement) -> list[Block]:
    return prose(said.text) if said.text else [Paragraph(said.failure or "", "plain", "✗", "bad")]


def debate_blocks(debate: Debate) -> list[Block]:
    blocks: list[Block] = []
    for each in debate.rounds:
        if len(debate.rounds) > 1:
            blocks += [Paragraph(), Entry([(f"── Round {each.number} ──", "accent")])]
        for voice, said in debate.spoken_in(each):
            blocks += [Paragraph(), Entry(heading_of(debate, voice, said)), *statement_blocks(said)]
    if debate.verdict:
        blocks += [
            Paragraph(),
            Entry([("── Verdict ──", "accent")]),
            *statement_blocks(debate.verdict),
        ]
    remarks = filter(None, [notes.materials(debate), *notes.steelman(debate, retired=False)])
    blocks += [Paragraph(), *(Paragraph(each, "muted") for each in remarks)]
    return [*blocks, Paragraph(f"It has cost {notes.cost_of(debate)}. For another round:", "muted")]
