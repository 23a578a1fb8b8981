"""The strategies `fixed` and `record`: one planner, then the implementation model for good."""

from council_tui.core.router.state import Decision, Reading, Recorded, RouterState, Situation, Step

_WRITES = ("edit", "write")


def begin(now: Situation, model: str) -> RouterState:
    return RouterState(
        phase="planning",
        model=now.name_of(model),
        provider=now.settings.provider,
        handoff="first-write",
        stage_start_entry_id=now.branch.tip,
        record=_recorded(now) if now.settings.strategy == "record" else None,
    )


def stranded_on(now: Situation, model: str) -> RouterState:
    """Where a retry, or the loss of the saved model, has left it."""
    is_implementing = now.lineup.slot_of(model) == "implementation"
    phase = "implementation" if is_implementing else "planning"
    return begin(now, model).locked(phase=phase, record=now.state.record if now.state else None)


def go_on(now: Situation, state: RouterState, reading: Reading | None) -> Step:
    settings, branch, target = now.settings, now.branch, now.lineup.implementation
    model, reason, proposed = now.saved, "keep-state", None
    if model is None:
        model, reason = now.required(now.lineup.standard), "state-recovered"
        state = stranded_on(now, model)
    is_recording, record = settings.strategy == "record", state.record
    is_stale = is_recording and record and record.config_key != settings.config_key
    if state.handoff != "locked" and (is_stale or state.stage_start_entry_id not in branch):
        state = state.locked()
    if is_recording:
        is_new = record is None or record.last_evaluated_user_entry_id != branch.user_entry
        if is_new and branch.user_entry and now.lineup.slot_of(model) != "complex":
            if reading is None:
                return branch.sample(settings, with_history=True)
            is_complex = reading.p is not None and reading.p >= settings.threshold
            proposed = now.lineup.complex if is_complex else model
        state = state.but(record=_recorded(now)) if is_new or is_stale else state
    is_armed = state.handoff != "locked" and state.phase == "planning" and target
    if (
        is_armed
        and now.reason == "continuation"
        and branch.has_write(_WRITES, state.stage_start_entry_id)
    ):
        if target not in now.catalog:
            return Decision(model, state, "handoff-model-unavailable", proposed)
        assert target
        # What an adaptive state said of its slot is no longer true.
        moved = begin(now, target).locked(phase="implementation", record=state.record)
        return Decision(target, moved, "initial-write", proposed)
    return Decision(model, state, reason, proposed)


def _recorded(now: Situation) -> Recorded:
    return Recorded(
        last_evaluated_user_entry_id=now.branch.user_entry, config_key=now.settings.config_key
    )
