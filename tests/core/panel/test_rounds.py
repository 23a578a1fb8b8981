import asyncio
import threading

import pytest

from council_tui.core import Council, CouncilError, DebateRequest, Guest, ReviseRequest, Steelman
from council_tui.core.panel import transcript
from council_tui.demo.stand_in.turns import Raw, Turn
from tests.support.command import KEY
from tests.support.panels import (
    MEMBERS,
    Stall,
    debating,
    except_for,
    is_objection,
    prompts_to,
    round_of,
    seat,
)
from tests.support.scripts import refusing
from tests.support.settings import data_file
from tests.support.waiting import until

QUESTION = "  Tabs or spaces?\n"


async def told(panel, **fields):
    request = DebateRequest(prompt=QUESTION, **fields)
    return transcript.of_debate(await panel.debate(request), request)


async def test_one_round_asks_each_member_once_and_all_at_once(panel, server):
    together = threading.Barrier(2, timeout=20)
    server.script = lambda request: together.wait() * () or debating(request)
    text = await told(panel, models=["cedar", "BIRCH", "cedar"], rounds=-4)
    assert text.startswith(
        "===== Cedar Seer (m-cedar) =====\nI say either, take 1.\n\n"
        "===== Birch Sage (m-birch) =====\nI say spaces, take 1.\n\n[DEBATE"
    )
    sent = [request.body["messages"] for request in server.requests]
    assert sent == [[{"role": "user", "content": QUESTION}]] * 2


async def test_a_failed_seat_leaves_a_gap_and_is_asked_again(panel, server):
    def once_broken(request):
        return (debating if round_of(request) > 1 else refusing(f"Bad {KEY}", 400))(request)

    server.script = except_for("m-birch", once_broken)
    text = await told(panel, rounds=2)
    assert "[Birch Sage gave no answer: HTTP 400: Bad [redacted]" in text
    assert "I say spaces, take 2." in text and "B = Birch Sage" in text
    to_ash, to_birch = (prompts_to(server, model)[1] for model in ("m-ash", "m-birch"))
    assert "ANSWER C" in to_ash and "ANSWER B" not in to_ash and "400" not in to_ash
    assert "You have no earlier answer." in to_birch and "ANSWER A" in to_birch


async def test_it_stops_under_two_answers_and_a_guest_counts(panel, server):
    text = await told(panel, models=["ash"], rounds=3, guests=[Guest(label="x", text=" \n")])
    assert "[STOPPED EARLY — Round 1 had 1 good answer" in text and len(server.requests) == 1
    text = await told(panel, models=["ash"], rounds=2, guests=[Guest(label=" ", text=" Both. ")])
    assert "===== Guest (guest, provided by the chair) · weight 1 =====\nBoth.\n" in text
    assert "ROUND 2 of 2" in text and "STOPPED" not in text


async def test_a_steelman_retires_with_its_tenure_and_is_read_once(panel, server):
    text = await told(panel, rounds=9, steelman=Steelman(model="birch", tenure=1))
    assert [(r.model, round_of(r)) for r in server.requests if is_objection(r)] == [("m-birch", 2)]
    assert "[RETIRED" in text and "[UNANSWERED" not in text
    assert "--- ROUND-2 ANSWER D ---\nI say an objection" in prompts_to(server, "m-birch")[2]


async def test_a_steelman_that_fails_has_not_spoken(panel, server):
    server.script = lambda r: (refusing("No", 400) if is_objection(r) else debating)(r)
    text = await told(panel, rounds=2, steelman=Steelman())
    assert "[Steelman gave no answer" in text and "[STEELMAN" not in text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"steelman": Steelman()}, "Ask for 2 or 3 rounds"),
        ({"steelman": Steelman(model="ash"), "rounds": 2, "models": ["birch"]}, "not being asked"),
        ({"models": [], "guests": [Guest(label="a", text="b")]}, "needs a member"),
        ({"models": ["oak"]}, "oak is not on the roster. Name any of: ash"),
        ({"prompt": " \n"}, "prompt is empty"),
    ],
)
async def test_a_call_that_cannot_work_is_refused_before_any_request(panel, server, fields, cause):
    with pytest.raises(CouncilError, match=cause):
        await panel.debate(DebateRequest(**{"prompt": "Why?"} | fields))
    assert server.requests == [] and await panel.recent() == []


def plain(body, kind="application/json"):
    return Raw([body.encode()], 200, {"content-type": kind})


async def test_each_unusable_reply_is_named_and_costs_the_others_nothing(panel, server):
    replies = {
        "empty reply": Turn(" \n"),
        "only its reasoning": Turn("<think>I wonder"),
        "web page": plain("<!DOCTYPE html><p>Log in", "text/html"),
        "cut off": plain('{"choices":[{"message":{"content":"Ta"},"finish_reason":"length"}]}'),
        "Tabs": plain('{"choices":[{"message":{"content":[{"type":"text","text":"Tabs"}]}}]}'),
    }
    for words, reply in replies.items():
        server.script = except_for("m-ash", lambda _, reply=reply: reply)
        ash, birch, cedar = (await told(panel)).split("\n\n=====")
        assert words in ash and "I say spaces" in birch and "I say either" in cedar
    assert len(server.requests) == 3 * len(replies)


async def test_weights_change_no_request_and_show_only_when_they_differ(panel, server, roster):
    text = await told(panel, rounds=2, guests=[Guest(label="Me", text="Hm.", weight=99)])
    assert "[WEIGHTS — Me 10, Ashen Oracle 7.25, Birch Sage 1, Cedar Seer 1]" in text
    weighed = {model: prompts_to(server, model) for model in server.models}
    server.requests.clear()
    seat(roster, server, ash={"weight": "heavy"})
    text = await told(panel, rounds=2, guests=[Guest(label="Me", text="Hm.", weight="x")])
    assert "weight" not in text.lower()
    assert weighed == {model: prompts_to(server, model) for model in server.models}


async def test_the_verdict_is_written_from_letters_and_read_with_names(panel, server):
    text = await told(panel, rounds=2, verdict=True)
    assert "[VERDICT — written by m-ash]\nAgreed: little. Dissent: Birch Sage wants" in text
    asked = server.requests[-1].said[-1]
    assert "FIRST ANSWER OF [B] ---\nI say spaces, take 1." in asked
    assert not any(each["label"] in asked for each in MEMBERS.values())


async def test_cancelling_hangs_up_and_keeps_the_finished_answers(panel, server, repo):
    server.script, seen = except_for("m-birch", stall := Stall(server)), []
    request = DebateRequest(prompt=QUESTION, rounds=3)
    call = asyncio.create_task(panel.debate(request, seen.append))
    await until(lambda: stall.begun and "2 of 3 answered, waiting for Birch" in str(seen[-1]))
    call.cancel()
    await asyncio.wait([call])
    await until(lambda: stall.hung_up)
    assert len(server.requests) == 3

    server.script = debating
    async with Council(repo.path) as later:
        [kept] = await later.panel.recent()
        said = [each.text or each.failure for each in kept.rounds[0].statements]
        assert said == ["I say tabs, take 1.", "It was cancelled.", "I say either, take 1."]
        await later.panel.revise(ReviseRequest(debate_id=kept.id))
    assert "--- ROUND-1 ANSWER C ---\nI say either" in prompts_to(server, "m-birch")[1]


async def test_answers_survive_a_folder_that_cannot_be_written(panel):
    data_file("debates").mkdir()
    data_file("debates/.locks").mkdir()
    seen = []

    def spoil(progress):
        seen.append(progress)
        data_file(f"debates/{progress.debate.id}.json").mkdir(exist_ok=True)

    debate = await panel.debate(DebateRequest(prompt=QUESTION), spoil)
    assert len(debate.heard_in(debate.rounds[0])) == 3
    assert [each[:24] for each in debate.warnings] == ["This debate is not kept."]
