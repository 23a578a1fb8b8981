"""The state machine, against the specification's examples and under random histories."""

from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_tui.core import CouncilError
from council_tui.core.router.choose_model import decide, thinking_level
from council_tui.core.router.conversation_log import ConversationLog, Sample
from council_tui.core.router.settings import RouterSettings
from council_tui.core.router.state import (
    Classification,
    RouteInput,
    RouterTargets,
    SlotError,
    state_from,
)

BIG, MID, SMALL = "x/big", "x/mid", "y/small"


def configured(strategy="adaptive", **adaptive):
    models = {"complex": "big", "standard": "mid", "implementation": SMALL}
    return RouterSettings(provider="x", models=models, strategy=strategy, adaptive=adaptive)


@dataclass
class Walk:
    settings: RouterSettings = field(default_factory=configured)
    log: ConversationLog = field(default_factory=ConversationLog)
    catalog: set = field(default_factory=lambda: {BIG, MID, SMALL})
    state: object = None
    sample: object = None

    def ask(self, reason, p=None, context=1000, failed=None):
        targets = RouterTargets.of(self.settings, [BIG, MID, SMALL])
        now = RouteInput(
            self.settings,
            targets,
            self.catalog,
            self.log,
            self.state,
            reason,
            context,
            failed,
        )
        before, step, self.sample = self.state and self.state.to_data(), decide(now), None
        if isinstance(step, Sample):
            self.sample, step = step, decide(now, Classification("classified", p))
        assert before == (self.state and self.state.to_data())
        self.state = step.state and state_from(step.state.to_data())
        if reason != "direct":
            self.log.add_reply(self.id, "Fine.", step.model)
        self.last = step
        return step.model, step.reason

    @property
    def id(self):
        return f"{id(self.log)}:{len(self.log)}"

    def user(self, p, text="Do it"):
        self.log.add_user(self.id, text)
        return self.ask("user", p)

    def tool(self, name="edit", **more):
        self.log.add_success(self.id, name)
        return self.ask("continuation", **more)

    def compact(self, p):
        self.log.add_compaction(self.id)
        return self.ask("continuation", p)


P = st.sampled_from([None, 0, 0.15, 0.2, 0.21, 0.49, 0.5, 1])
MODEL = st.sampled_from([BIG, MID, SMALL])
EVENT = st.sampled_from(
    ["user", "user", "edit", "edit", "read", "compact", "retry", "direct", "outage"]
)
HISTORY = st.lists(st.tuples(EVENT, P, MODEL, st.sampled_from([None, 9, 9, 50_001])), max_size=25)


@settings(max_examples=300)
@given(
    st.sampled_from(["adaptive", "fixed", "record"]),
    st.sampled_from(["guarded", "first-write"]),
    P,
    HISTORY,
)
def test_the_invariants_hold_in_any_history(strategy, policy, first, history):
    walk = Walk(configured(strategy, handoffPolicy=policy))
    walk.user(p := first)
    has_write, users_on_slot = False, 0
    for event, classification, other, context in history:
        before = walk.state
        if event == "outage":
            walk.catalog ^= {other} - {MID}
            continue
        if event in ("retry", "direct"):
            try:
                model, _ = walk.ask(event, classification, failed=other)
            except SlotError:
                assert event == "direct" and SMALL not in walk.catalog
                continue
            assert walk.sample is None and model in walk.catalog
            assert walk.state == before or (event == "retry" and walk.state.handoff == "locked")
            assert event == "direct" or model == other or other not in walk.catalog
            users_on_slot *= walk.state.slot == before.slot
            continue
        has_write = (
            event == "edit"
            or (has_write and event == "read")
            or (has_write and event == "compact" and strategy != "adaptive")
        )
        users_on_slot += event == "user"
        is_boundary = event in ("user", "compact")
        p = classification if is_boundary else p
        model, why = getattr(walk, event)(p) if is_boundary else walk.tool(event, context=context)
        assert model in walk.catalog
        if model == SMALL and before.model != SMALL:
            assert why == "initial-write" and has_write and before.handoff != "locked"
            if strategy == "adaptive":
                assert before.slot == "standard"
                assert policy == "first-write" or (p is not None and p <= 0.2 and context == 9)
        if strategy == "adaptive":
            assert (walk.sample is not None) == is_boundary
            assert walk.state.stage_seq == before.stage_seq + (walk.state.model != before.model)
            if why.endswith("downgrade"):
                assert p <= 0.15 and users_on_slot >= 2
            if is_boundary and p is not None and p >= 0.5 and BIG in walk.catalog:
                assert model == BIG
        else:
            assert walk.sample is None or (strategy == "record" and event == "user")
        users_on_slot *= walk.state.slot == before.slot


def test_a_complex_start_can_first_drop_at_its_third_user_entry():
    walk = Walk()
    steps = [
        walk.user(0.5),
        walk.tool(),
        walk.user(0.1),
        walk.compact(0.1),
        walk.user(0.15),
        walk.tool(),
    ]
    reasons = "initial keep-state hold-dwell compaction-hold downgrade initial-write"
    assert steps == list(zip([BIG] * 4 + [MID, SMALL], reasons.split(), strict=True))
    assert [walk.user(0), walk.user(None), walk.compact(0.9)] == [
        (SMALL, "keep-simple"),
        (SMALL, "keep-unavailable"),
        (BIG, "compaction-upgrade"),
    ]


def test_a_guarded_hand_off_waits_for_a_small_context_and_needs_the_whole_text():
    walk = Walk()
    walk.user(0.2)
    assert walk.tool(context=None) == (MID, "handoff-context-unknown")
    assert walk.tool(context=50_001) == (MID, "handoff-context-large")
    walk.catalog.remove(SMALL)
    assert walk.tool() == (MID, "handoff-model-unavailable")
    walk.catalog.add(SMALL)
    assert walk.tool("read", context=50_000) == (SMALL, "initial-write")
    (walk := Walk()).user(0, "😀" * 8001)
    assert walk.sample.text == "😀" * 8000 and walk.tool() == (MID, "keep-state")
    (walk := Walk()).user(0)
    walk.state.handoff_evidence.input_key = "another"
    assert walk.tool() == (MID, "handoff-no-evidence") and walk.state.handoff == "locked"


def test_a_planner_is_reused_without_a_state_and_a_missing_one_is_an_error():
    walk = Walk()
    walk.log.add_reply("old", "Hi.", BIG)
    assert walk.user(0) == (BIG, "previous-reused") and walk.sample is None
    with pytest.raises(SlotError, match=BIG):
        Walk(catalog={MID}).user(1)
    (walk := Walk(catalog={MID})).user(0)
    assert walk.user(1) == (MID, "target-missing")


def test_changed_settings_lock_and_the_strategies_take_over_each_others_state():
    (walk := Walk()).user(0)
    walk.settings = configured(minDwellTurns=3)
    assert walk.tool() == (MID, "state-recovered") and walk.state.stage_seq == 2
    (walk := Walk(configured("fixed"))).user(1)
    assert walk.sample.state == {"prompt": "Do it"}
    walk.log.add_compaction("past")
    walk.settings = configured()
    assert walk.tool()[0] == BIG and walk.sample is None
    assert walk.user(0) == (MID, "downgrade")
    walk.settings = configured("fixed")
    assert walk.tool() == (SMALL, "initial-write") and walk.user(1) == (SMALL, "keep-state")
    with pytest.raises(CouncilError, match='new task, or set its strategy to "fixed"'):
        state_from(walk.state.to_data() | {"schemaVersion": 1})


def test_record_proposes_once_and_changes_nothing():
    (walk := Walk(configured("record"))).user(0)
    assert walk.user(0.9)[0] == MID and walk.last.proposed == BIG and "current" in walk.sample.state
    assert walk.ask("user", 0.9)[0] == MID and walk.sample is None


def test_history_is_whole_turns_oldest_first_and_says_when_it_is_partial():
    def sampled(*turns, **limits):
        log = ConversationLog()
        for number, (text, is_whole) in enumerate(turns):
            log.add_user(f"u{number}", text)
            log.add_reply(f"r{number}", "ok", MID, is_whole=is_whole)
        log.add_user("now", "Now")
        state = log.sample(configured(**limits), with_history=True).state
        return [each["user"] for each in state["recentTurns"]], state["historyPartial"]

    turns = [("a", True), ("😀", True), ("c", True)]
    assert sampled(*turns) == (["a", "😀", "c"], False)
    assert sampled(*turns, historyMaxTurns=2) == (["😀", "c"], True)
    assert sampled(*turns, historyCharLimit=6) == (["c"], True)
    assert sampled(*turns, historyCharLimit=2) == ([], True)
    assert sampled(("a", True), ("b", False), (" ", True)) == (["a"], True)


def test_a_thinking_level_is_chosen_in_order_and_clamped():
    def level(asked, supported=("low", "medium", "high"), **levels):
        named = {{"virtual": "jev/auto", "own": MID}[name]: each for name, each in levels.items()}
        return thinking_level(RouterSettings(model_thinking_levels=named), MID, asked, supported)

    assert [level("max"), level("minimal"), level("high", ()), level("off")] == [
        "high",
        "low",
        None,
        None,
    ]
    assert [level("high", own="low"), level("high", own="low", virtual="medium")] == [
        "low",
        "medium",
    ]
