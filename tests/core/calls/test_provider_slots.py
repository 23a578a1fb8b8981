import asyncio
import threading
import time

from council_tui.demo.stand_in.turns import call
from tests.support.experts import Gate, start
from tests.support.scripts import finish, in_order, refusing
from tests.support.settings import edit_members, set_policy

SMALL, LARGE = "open/small", "claude/large"
LOOK = call("ls")


def on_the_backup(request):
    return "x-api-key" in request.headers


def back_up_small(roster):
    edit_members(roster, backups=[{"provider": "claude", "model": "large"}], retries=0)


async def taken(council):
    return {each.provider: each.in_flight for each in (await council.runs.status()).provider_slots}


async def test_experts_on_a_backup_keep_to_its_concurrency(council, server, roster):
    back_up_small(roster)
    set_policy(providers={"claude": {"maxConcurrency": 1}})
    alone, overlaps = threading.Lock(), []

    def turn(request):
        if not on_the_backup(request):
            return refusing("No", 401)(request)
        overlaps.append(not (is_alone := alone.acquire(blocking=False)))
        time.sleep(0.2)
        if is_alone:
            alone.release()
        return finish() if request.turn else LOOK

    handles = [await start(council, server, turn, role="scout", model=SMALL) for _ in range(3)]
    assert [result.status for result in await asyncio.gather(*handles)] == ["success"] * 3
    assert overlaps == [False] * 6
    assert await taken(council) == {"claude": 0}


async def test_an_expert_stays_on_its_backup_while_its_own_provider_is_full(
    council, server, roster
):
    back_up_small(roster)
    set_policy(providers={name: {"maxConcurrency": 1} for name in ("open", "claude")})
    moved, other = Gate(LOOK), Gate(finish())

    def script(request):
        if request.said[0] == "Stay":
            return other(request)
        turns = (moved, finish()) if on_the_backup(request) else (refusing("No", 401),)
        return in_order(*turns)(request)

    first = await start(council, server, script, role="scout", model=SMALL)
    await moved.reached()
    assert await taken(council) == {"claude": 1, "open": 0}
    second = await start(council, server, script, role="scout", model=SMALL, task="Stay")
    await other.reached()
    moved.open()
    assert (await first).status == "success" and not second.done()
    other.open()
    assert (await second).status == "success"


async def test_an_expert_that_waits_for_a_backup_can_be_aborted(council, server, roster):
    back_up_small(roster)
    set_policy(providers={name: {"maxConcurrency": 1} for name in ("open", "claude")})
    gate = Gate(finish())

    def script(request):
        return gate(request) if on_the_backup(request) else refusing("No", 401)(request)

    holder = await start(council, server, script, role="scout", model=LARGE)
    await gate.reached()
    waiter = await start(council, server, script, role="scout", model=SMALL)
    # It waits with no slot, so that two experts who want each other's cannot deadlock.
    while await taken(council) != {"claude": 1, "open": 0}:
        assert not waiter.done()
    await council.runs.abort(waiter.id)
    assert (await waiter).status == "aborted"
    gate.open()
    await holder
    assert await taken(council) == {"claude": 0, "open": 0}
