"""Through the SDK's client and a real `council mcp`."""

import asyncio
import re

from tests.support.panels import (
    MEMBERS,
    PNG,
    Stall,
    debating,
    except_for,
    is_objection,
    over_stdio,
    prompts_to,
    round_of,
    seat,
    text_of,
)
from tests.support.settings import data_file
from tests.support.waiting import until


async def test_three_rounds_with_a_guest_and_a_steelman_then_a_cancelled_one(roster, server, home):
    seat(roster, server)
    (home / "style.md").write_text("# 风格\nIndent.\n")
    (home / "shot.png").write_bytes(PNG)
    news = []

    async def on_progress(count, total, message):
        news.append((count, total, message))

    async with over_stdio(mode="legacy") as client:
        text = await text_of(
            client,
            "ask_all",
            on_progress,
            prompt="Tabs or spaces?",
            system="Be brief.",
            rounds=3,
            materials=[{"path": "style.md"}, {"path": "~/shot.png"}],
            guests=[{"label": "Visiting Owl", "text": "Ask the formatter.", "weight": 3.75}],
            steelman={},
        )
        check_the_requests(server)
        check_the_transcript(text)
        assert [each[:2] for each in news] == [(n + 1, None) for n in range(len(news))]
        assert news[0][2].startswith("Round 1: 0 of 3 answered, waiting for Ashen Oracle, Birch")
        assert re.fullmatch(r"Round 3: 4 of 4 answered; debate_id \w+ \(\d+ s\)", news[-1][2])

        id = re.search(r"debate_id (\w+)", text)[1]
        server.script = except_for("m-birch", stall := Stall(server))
        call = asyncio.create_task(text_of(client, "revise", on_progress, debate_id=id))
        await until(lambda: stall.begun and "Round 4: 2 of 3" in news[-1][2])
        call.cancel()
        await until(
            lambda: stall.hung_up and "cancelled" in data_file(f"debates/{id}.json").read_text()
        )
        server.script = debating
        fifth = await text_of(client, "revision_prompt", debate_id=id, seat="birch")
    assert "--- ROUND-4 ANSWER C ---\nI say either, take 4." in fifth
    assert "--- YOUR LAST ANSWER ---\nI say spaces, take 3." in fifth


def check_the_requests(server):
    requests = server.requests
    assert [round_of(each) for each in requests] == [1] * 3 + [2] * 4 + [3] * 4
    materials = [
        "--- MATERIAL: style.md ---\n# 风格\nIndent.\n",
        "--- MATERIAL: shot.png (image) ---",
    ]
    hidden = [*(str(value) for each in MEMBERS.values() for value in each.values()), "Visiting"]
    hidden += ["3.75", "weight", "musing", "<think>", "chair", "guest", "steelman", "assigned"]
    for each in requests:
        assert (each.system, each.said[:-1], each.images) == ("Be brief.", materials, [PNG])
        assert each.turn == 0
        assert [word for word in hidden if word.lower() in each.said[-1].lower()] == []
    first, second, third = prompts_to(server, "m-ash")
    assert first == "Tabs or spaces?" and "objection" not in second
    assert re.findall(r"--- (.*) ---\n(.*)", third)[:-1] == [
        ("THE QUESTION", "Tabs or spaces?"),
        ("YOUR LAST ANSWER", "I say tabs, take 2."),
        ("ROUND-2 ANSWER B", "I say spaces, take 2."),
        ("ROUND-2 ANSWER C", "I say either, take 2."),
        ("ANSWER D (fixed)", "Ask the formatter."),
        ("ROUND-2 ANSWER E", "I say an objection, take 2."),
    ]
    objections = [each for each in requests if is_objection(each)]
    assert [each.model for each in objections] == ["m-ash"] * 2
    assert "YOUR LAST OBJECTION ---\nI say an objection, take 2." in objections[1].said[-1]


def check_the_transcript(text):
    members = ["Ashen Oracle (m-ash) · weight 7.25", "Birch Sage (m-birch) · weight 1"]
    members.append("Cedar Seer (m-cedar) · weight 1")
    guest = "Visiting Owl (guest, provided by the chair) · weight 3.75"
    later = [*members, "Steelman (assigned to object; written by m-ash)"]
    assert re.findall(r"^===== (.*) =====$", text, re.M) == [*members, guest, *later, *later]
    assert re.findall(r"^########## ROUND (\d of \d) — ", text, re.M) == [
        "1 of 3",
        "2 of 3",
        "3 of 3",
    ]
    notes = "MATERIALS CEILING KEY GUESTS STEELMAN UNANSWERED WEIGHTS DEBATE"
    assert " ".join(re.findall(r"^\[([A-Z]+) — ", text, re.M)) == notes
    assert "C = Cedar Seer, D = Visiting Owl, E = Steelman" in text and "musing" not in text
