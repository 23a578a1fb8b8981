"""The strategies `fixed` and `record`: one planner, then the implementation model for good."""

from council_tui.core.router.state import (
    Classification,
    Decision,
    Recorded,
    RouteInput,
    RouterState,
    Step,
)

_WRITES = ("edit", "write")


def begin(now: RouteInput, model: str) -> RouterState:
    return RouterState(
        phase="planning",
        model=now.name_of(model),
        provider=now.settings.provider,
        handoff="first-write",
        stage_start_entry_id=now.log.tip,
        record=_recorded(now) if now.settings.strategy == "record" else None,
    )


def stranded_on(now: RouteInput, model: str) -> RouterState:
    """Where a retry, or the loss of the saved model, has left it."""
    is_implementing = now.targets.slot_of(model) == "implementation"
    phase = "implementation" if is_implementing else "planning"
    return begin(now, model).locked(phase=phase, record=now.state.record if now.state else None)


def go_on(now: RouteInput, state: RouterState, classification: Classification | None) -> Step:
    settings, log, target = now.settings, now.log, now.targets.implementation
    model, reason, proposed = now.saved, "keep-state", None
    if model is None:
        model, reason = now.required(now.targets.standard), "state-recovered"
        state = stranded_on(now, model)
    is_recording, record = settings.strategy == "record", state.record
    is_stale = is_recording and record and record.config_key != settings.config_key
    if state.handoff != "locked" and (is_stale or state.stage_start_entry_id not in log):
        state = state.locked()
    if is_recording:
        is_new = record is None or record.last_evaluated_user_entry_id != log.user_entry
        if is_new and log.user_entry and now.targets.slot_of(model) != "complex":
            if classification is None:
                return log.sample(settings, with_history=True)
            is_complex = classification.p is not None and classification.p >= settings.threshold
            proposed = now.targets.complex if is_complex else model
        state = state.but(record=_recorded(now)) if is_new or is_stale else state
    is_armed = state.handoff != "locked" and state.phase == "planning" and target
    if (
        is_armed
        and now.reason == "continuation"
        and log.has_write(_WRITES, state.stage_start_entry_id)
    ):
        if target not in now.catalog:
            return Decision(model, state, "handoff-model-unavailable", proposed)
        assert target
        # What an adaptive state said of its slot is no longer true.
        moved = begin(now, target).locked(phase="implementation", record=state.record)
        return Decision(target, moved, "initial-write", proposed)
    return Decision(model, state, reason, proposed)


def _recorded(now: RouteInput) -> Recorded:
    return Recorded(
        last_evaluated_user_entry_id=now.log.user_entry, config_key=now.settings.config_key
    )
