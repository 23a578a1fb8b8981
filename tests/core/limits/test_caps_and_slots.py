import asyncio
from datetime import UTC, datetime

import pytest

from council_tui.core import Assignment, JobRequest
from council_tui.core.limits.route_policy import ProviderCaps
from council_tui.core.limits.token_ledger import Ledger
from tests.support.experts import Gate, result_of, start
from tests.support.scripts import billed, finish, in_order
from tests.support.settings import configure, data_file, load, save, set_policy
from tests.support.waiting import until

SMALL, LARGE = "open/small", "claude/large"


async def test_tokens_count_by_their_multiplier_and_a_cap_marks_the_provider(council, server):
    configure(billing={"providers": {"open": {"billingType": "quota", "costMultiplier": 0.1}}})
    set_policy(providers={"OPEN": {"dailyTokenCap": "6"}})
    first = await result_of(council, server, billed(finish(), 20, 10), role="scout", model=SMALL)
    assert load("usage-ledger.json")["providers"]["open"]["day"]["tokens"] == 3
    second = await result_of(council, server, billed(finish(), 20, 1), role="scout", model=SMALL)
    assert [r.execution_metadata.unavailable_models for r in (first, second)] == [None, [SMALL]]
    marker = load("model-assessment.json")["modelAvailability"][SMALL]
    assert marker["kind"] == "quota-exhausted" and marker["expiresAt"].endswith("T00:00:00Z")
    await council.routing.reset("*")
    third = await result_of(council, server, finish(), role="scout", model=SMALL)
    assert third.summary.endswith("open has reached its daily cap of 6 tokens")


def test_buckets_follow_the_utc_day_and_the_iso_week():
    thursday, friday, monday = (
        datetime(*day, tzinfo=UTC) for day in [(2026, 12, 31, 23), (2027, 1, 1), (2027, 1, 4)]
    )
    ledger, caps = Ledger(), ProviderCaps(daily_token_cap=10, weekly_token_cap=15)
    ledger.add("a", 10, thursday)
    assert ledger.limits("a", caps, thursday).renewal(thursday) == friday
    ledger.add("a", 5, friday)
    limits = ledger.limits("a", caps, friday)
    assert (limits.used_today, limits.used_week, ledger.providers["a"].week.key) == (
        5,
        15,
        "2026-W53",
    )
    assert "weekly" in limits.cap_reached and limits.renewal(friday) == monday
    assert ledger.limits("a", caps, monday).share == 0


@pytest.mark.parametrize("damage", ["{", '{"providers": {"open": {"day": {"tokens": -1}}}}'])
async def test_a_damaged_ledger_is_set_aside_with_a_warning(council, server, damage):
    save("usage-ledger.json", damage)
    result = await result_of(council, server, billed(finish(), 5, 5), role="scout", model=SMALL)
    (aside,) = data_file("").glob("usage-ledger.json.damaged-*")
    assert aside.read_text() == damage and str(aside) in result.risks[0]
    assert load("usage-ledger.json")["providers"]["open"]["day"]["tokens"] == 10


async def test_a_batch_cannot_overshoot_and_a_full_provider_is_skipped(council, server):
    set_policy(providers={name: {"maxConcurrency": 1} for name in ("open", "claude")})
    gate = Gate(finish())
    server.script = in_order(gate)
    batch = [council.delegate(Assignment(role="scout", task="Look")) for _ in range(3)]
    handles = await asyncio.gather(*batch)
    slots = (await council.runs.status()).provider_slots
    assert [(each.in_flight, each.remaining) for each in slots] == [(1, 0), (1, 0)]
    gate.open()
    results = await asyncio.gather(*handles)
    assert sorted(result.model for result in results) == [LARGE, SMALL, "unassigned"]
    assert [each.in_flight for each in (await council.runs.status()).provider_slots] == [0, 0]


@pytest.mark.parametrize("aborts", [False, True])
async def test_a_seat_with_no_other_model_waits_for_the_slot(council, server, aborts):
    set_policy(system={"allow": ["open"]}, providers={"open": {"maxConcurrency": 1}})
    gate = Gate(finish())
    holder = await start(council, server, gate, role="scout")
    request = JobRequest(task="Look", role="scout")
    assert (await council.build(request)).experts == []
    job = await council.run(request)
    await until(lambda: council.runs.job(job.id).seats[0].waiting)
    if aborts:
        await council.runs.abort(job.id)
        assert (await job).status == "aborted"
    gate.open()
    await holder
    assert len((await job).executions) == len(server.requests) - 1 == (not aborts)
