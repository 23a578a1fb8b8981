import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import EscalationRequest
from council_tui.core.domain.telemetry import TelemetryRow
from council_tui.core.staffing.learning_from_results import HistoryIndex, track_records
from tests.support.experts import WORKER, Gate, change_by, result_of, start
from tests.support.scripts import FIX, finish
from tests.support.settings import configure, data_file, rows, save, set_policy
from tests.support.threads import balanced

SMALL, LARGE = "open/small", "claude/large"


def row(id, success=True, provider="claude", model="large", **fields):
    names = {"executionId": str(id), "provider": provider, "model": model, "role": WORKER}
    return names | {"success": success, "firstPass": success} | fields


def folded(*given):
    index = HistoryIndex()
    for each in given:
        index.add(TelemetryRow(**each))
    return index.histories()


@pytest.mark.parametrize(
    ("given", "adjustment"),
    [
        ([row(1), row(2)], 0),
        ([row(n) for n in range(40)], 1),
        ([row(n, False, toolErrors=5) for n in range(10)], -0.5),
        # 0.45 × 0.75 + 0.25 × 0.75 + 0.15 × 0.5 + 0.15 × 0 = 0.6, at a fifth of full confidence.
        ([row(1), row(2), row(3, verificationPassed=False), row(4, False, toolErrors=2)], 0.04),
        (
            [
                row(1),
                row(2),
                row(3, False, failureType="provider_error"),
                row(4, False, aborted=True),
            ],
            0,
        ),
    ],
)
def test_the_adjustment(given, adjustment):
    assert folded(*given)[LARGE].leans[WORKER] == pytest.approx(adjustment)


_ROWS = st.builds(
    row,
    st.integers(0, 5),
    st.booleans(),
    model=st.sampled_from("ab"),
    aborted=st.booleans(),
    verificationPassed=st.none() | st.booleans(),
    toolErrors=st.integers(0, 9),
)


@given(st.lists(_ROWS, max_size=30))
def test_only_an_executions_last_row_counts_and_the_adjustment_is_bounded(given):
    tallies, last = folded(*given), {each["executionId"]: each for each in given}
    assert track_records(tallies) == track_records(folded(*last.values()))
    assert all(abs(history.leans[WORKER]) <= 1 for history in tallies.values())


async def test_a_bad_record_costs_a_model_its_seat_until_the_file_is_replaced(council):
    async def seat():
        return (await council.preview(balanced("Tidy"))).experts[0]

    lines = [json.dumps(row(n, False, toolErrors=1)) for n in range(20)]
    save("telemetry.jsonl", "\ufeff" + "\r\n".join([*lines, "{broken", ""]))
    assert (await seat()).reason[-1] == "its local record (−1.00)"
    configure(routing={"localLearningMaxAdjustment": 2})
    assert (await seat()).standings()[1].reasons[0].startswith("a weaker local record")
    save("telemetry.jsonl", "")
    assert (await seat()).model == LARGE


async def test_a_changes_fate_is_feedback_that_can_be_taken_back(council, server):
    id = await change_by(council, server, FIX, task="A private task")
    for step in (
        council.changes.discard,
        council.changes.restore,
        council.changes.merge,
        council.changes.undo,
    ):
        await step(id)
    told = [
        (each.get("verificationPassed"), each.get("merged")) for each in rows("telemetry.jsonl")
    ]
    assert told == [(None, None), (False, None), (None, None), (True, True), (None, None)]
    assert "private" not in data_file("telemetry.jsonl").read_text()


async def test_feedback_needs_an_attempt_that_has_ended(council, server):
    refused = await result_of(council, server, finish(), model="no/such")
    gate = Gate(finish())
    live = await start(council, server, gate, role="scout")
    ids = live.id, refused.execution_metadata.execution_id, "exec_none"
    assert [(await council.runs.feedback(id, True)).status for id in ids] == [
        "running",
        "not-found",
        "not-found",
    ]
    gate.open()
    await live
    assert (await council.runs.feedback(live.id, False)).status == "recorded"
    (record,) = (await council.runs.status("full")).telemetry
    assert (record.samples, record.success_rate, record.verification_pass_rate) == (1, 1, 0)


async def test_advice_is_to_retry_then_escalate_then_stop(council):
    async def advice(*failures):
        given = [{"model": model, "type": kind, "summary": "It broke."} for model, kind in failures]
        request = EscalationRequest(
            role=WORKER, task="Fix", current_model=failures[-1][0], previous_failures=given
        )
        found = await council.routing.escalate(request)
        return found.action, found.model

    failed = SMALL, "test_failure"
    assert await advice(failed) == ("escalate", LARGE)
    configure(retry={"correctedRetriesPerModel": 1})
    assert [await advice(failed), await advice(failed, failed)] == [
        ("retry", SMALL),
        ("escalate", LARGE),
    ]
    assert await advice(failed, (LARGE, "timeout")) == ("stop", None)
    set_policy(system={"deny": ["claude"]})
    assert await advice((SMALL, "timeout")) == ("stop", None)
