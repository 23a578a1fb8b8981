import asyncio

import pytest

from council_tui.core import (
    CouncilError,
    DebateRequest,
    Guest,
    Material,
    NotFoundError,
    PriorAnswer,
    ReviseRequest,
)
from council_tui.core.panel import transcript
from tests.support.panels import debating, except_for, prompts_to, seat
from tests.support.scripts import refusing
from tests.support.settings import data_file, save

ANSWERS = [
    PriorAnswer(text="Mine.", label="Chair", weight=3),
    PriorAnswer(text=" ", label="Silent"),
    PriorAnswer(text="<think>hm</think>Spaces!", model="birch", label="ignored", weight=9),
    PriorAnswer(text="Neither.", model="oak"),
]


async def test_letters_follow_the_answers_and_every_member_is_asked(panel, server):
    request = ReviseRequest(prompt="Tabs?", answers=ANSWERS, round=7, models=["ash", "birch"])
    text = transcript.of_revision(await panel.revise(request))
    assert text.startswith("########## ROUND 8 — revised")
    assert "[KEY — A = Chair, B = Birch Sage, C = oak, D = Ashen Oracle." in text
    assert "Not asked again: Chair, oak" in text and "oak is no member's id" in text
    assert "[WEIGHTS — Ashen Oracle 7.25, Chair 3, Birch Sage 1, oak 1]" in text
    [to_birch] = prompts_to(server, "m-birch")
    assert "YOUR LAST ANSWER ---\nSpaces!" in to_birch and "fixed" not in to_birch
    assert "--- ROUND-7 ANSWER A ---\nMine.\n\n--- ROUND-7 ANSWER C ---\nNeither." in to_birch


async def test_revision_prompt_is_what_revise_sends(panel, server):
    materials = [Material(text="Style guide")]
    request = ReviseRequest(prompt="Tabs?", answers=ANSWERS, round=-3, materials=materials)
    offline = [await panel.revision_prompt(request, each) for each in ("BIRCH SAGE", "new")]
    assert server.requests == []
    await panel.revise(request)
    sent = {each.model: "\n\n".join(each.said) for each in server.requests}
    assert offline == [sent["m-birch"], sent["m-ash"]] and "round 2 begins" in offline[0]

    request = ReviseRequest(prompt="Tabs?", answers=ANSWERS[:1], materials=[Material(path="/x.py")])
    assert "MATERIAL: x.py ---\n[Put the contents of /x.py" in await panel.revision_prompt(
        request, "chair"
    )
    with pytest.raises(CouncilError, match="Name the seat"):
        await panel.revision_prompt(request, " ")
    with pytest.raises(CouncilError, match="needs two answers"):
        await panel.revise(ReviseRequest(prompt="Tabs?", answers=ANSWERS[:2]))


async def test_a_kept_debate_goes_on_with_its_letters_and_materials(panel, server, roster, repo):
    materials = [Material(path="calc.py")]
    first = DebateRequest(prompt="Tabs?", models=["cedar", "birch"], system="Be brief.")
    id = (await panel.debate(first.model_copy(update={"materials": materials}))).id
    await panel.add_guest(id, Guest(label="You", text="Both."))
    repo.write({"calc.py": "pass\n"})
    again = ReviseRequest(debate_id=id, models=["ash", "birch"])
    offline = await panel.revision_prompt(again, "birch")
    debate = await panel.revise(again)
    letters = [(voice.letter, voice.member) for voice in debate.voices]
    assert letters == [("A", "cedar"), ("B", "birch"), ("C", None), ("D", "ash")]
    assert debate.warnings == ["calc.py has changed since the last round."]
    [last] = [each for each in server.requests[2:] if each.model == "m-birch"]
    assert (last.system, last.said[0]) == ("Be brief.", "--- MATERIAL: calc.py ---\npass\n")
    assert offline.endswith(last.said[1]) and "ANSWER C (fixed) ---\nBoth." in offline

    seat(roster, server, "birch")
    debate = await panel.revise(ReviseRequest(debate_id=id))
    assert [each.letter for each in debate.rounds[2].statements] == ["B"]
    assert await panel.get(id) == debate


async def test_an_id_that_names_no_debate_is_refused(panel):
    save("debates/debate_bad.json", '{"version": 2}')
    for id in ("debate_none", "../council-config", "a\0b"):
        with pytest.raises(NotFoundError, match="There is no debate"):
            await panel.revise(ReviseRequest(debate_id=id))
    with pytest.raises(CouncilError, match="damaged or from a newer"):
        await panel.get("debate_bad")
    assert await panel.recent() == []


async def test_a_shared_panel_keeps_a_bounded_number_in_memory(panel, monkeypatch):
    monkeypatch.setattr("council_tui.core.panel.debate_files._MOST_IN_MEMORY", 2)
    panel.restrict(shared=True)
    ids = [(await panel.debate(DebateRequest(prompt="Tabs?"))).id for _ in range(2)]
    await panel.revise(ReviseRequest(debate_id=ids[0]))
    newest = await panel.debate(DebateRequest(prompt="Tabs?"))
    assert {each.id for each in await panel.recent()} == {ids[0], newest.id}
    assert not data_file("debates").exists()


async def test_two_calls_cannot_continue_one_debate_at_once(panel):
    again = ReviseRequest(debate_id=(await panel.debate(DebateRequest(prompt="Tabs?"))).id)
    done, refused = await asyncio.gather(*map(panel.revise, [again] * 2), return_exceptions=True)
    assert len(done.rounds) == 2 and "in the middle of a round" in str(refused)


async def test_a_round_with_no_answer_costs_nothing_that_came_before(panel, server):
    guests = [Guest(label="G", text="One."), Guest(label="H", text="Two.")]
    id = (await panel.debate(DebateRequest(prompt="Tabs?", guests=guests, verdict=True))).id
    debate = await panel.revise(ReviseRequest(debate_id=id, budget_usd=0.000001))
    assert not debate.members_heard_in(debate.rounds[1]) and debate.verdict.text
    assert (await panel.verdict(id)).warnings == []
    with pytest.raises(CouncilError, match="Nothing was sent"):
        await panel.revise(ReviseRequest(debate_id=id, guests=guests, materials=[{"path": "no"}]))
    debate = await panel.revise(ReviseRequest(debate_id=id, answers=ANSWERS[:1]))
    heard = prompts_to(server, "m-ash")[-1]
    assert "I say spaces, take 1." in heard and "Mine." in heard and heard.count("One.") == 1
    assert debate.verdict is None


async def test_too_few_answers_are_made_up_and_materials_add_up(panel, server):
    server.script = except_for("m-birch", refusing("No", 400))
    materials = [Material(path="calc.py"), Material(label="Diff", text="Old")]
    first = DebateRequest(prompt="Tabs?", models=["ash", "birch"], materials=materials)
    id, server.script = (await panel.debate(first)).id, debating
    newer = [Material(label="Diff", text="New"), Material(path="README.md")]
    debate = await panel.revise(ReviseRequest(debate_id=id, materials=newer))
    [_, _, again] = server.requests
    assert [text for _, text in debate.heard_in(*debate.rounds)][1] == "I say spaces, take 1."
    assert [each.split("\n")[1] for each in again.said[:-1]] == ["def add(a, b):", "New", "# Calc"]
