"""The strategy `adaptive`: think again at each new user entry and each compaction."""

from council_tui.core.router.state import (
    Classification,
    Decision,
    HandoffEvidence,
    RouteInput,
    RouterState,
    Slot,
    Step,
)


def begin(now: RouteInput, model: str, slot: Slot, p: float | None) -> RouterState:
    return _armed_or_locked(now, _fresh(now, model, slot), p)


def stranded_on(now: RouteInput, model: str) -> RouterState:
    """Where a retry has left it. A boundary that was due is still due."""
    slot = now.targets.slot_of(model)
    if now.state:
        return _moved(now, _adopted(now, now.state), model, slot).locked()
    return _fresh(now, model, slot).but(
        last_evaluated_user_entry_id=None, last_compaction_entry_id=None
    )


def go_on(now: RouteInput, saved: RouterState, classification: Classification | None) -> Step:
    log, (model, state) = now.log, _reconciled(now, saved)
    is_user = log.user_entry not in (None, state.last_evaluated_user_entry_id)
    if is_user or log.last_compaction not in (None, state.last_compaction_entry_id):
        if classification is None:
            return log.sample(now.settings, with_history=True)
        return _at_boundary(now, model, state, classification.p, is_user=is_user)
    is_due = state.handoff != "locked" and now.reason == "continuation"
    if is_due and log.has_write(now.settings.adaptive.handoff_tools, state.stage_start_entry_id):
        return _hand_off(now, model, state)
    if state is not saved:
        return Decision(model, state, "state-recovered")
    return Decision(model, state, "already-evaluated" if now.reason == "user" else "keep-state")


def _at_boundary(
    now: RouteInput, model: str, state: RouterState, p: float | None, *, is_user: bool
) -> Decision:
    settings, limits = now.settings, now.settings.adaptive
    turns = (state.turns_in_slot or 0) + is_user
    state = state.but(
        turns_in_slot=turns,
        last_evaluated_user_entry_id=now.log.user_entry,
        last_compaction_entry_id=now.log.last_compaction,
    )
    if p is None:
        reason = "keep-unavailable"
    elif state.slot != "complex":
        reason = "upgrade" if p >= settings.threshold else "keep-simple"
    elif p > limits.downgrade_threshold or not _is_complete(now):
        reason = "keep-state"
    else:
        reason = "downgrade" if turns >= limits.min_dwell_turns else "hold-dwell"
    if reason in ("upgrade", "downgrade"):
        slot: Slot = "complex" if reason == "upgrade" else "standard"
        if (target := getattr(now.targets, slot)) in now.catalog:
            model, state = target, _moved(now, state, target, slot)
        else:
            reason = "target-missing"
    if not is_user and reason != "target-missing":
        named = {"upgrade": "upgrade", "downgrade": "downgrade", "keep-unavailable": "unavailable"}
        reason = f"compaction-{named.get(reason, 'hold')}"
    return Decision(model, _armed_or_locked(now, state, p), reason)


def _hand_off(now: RouteInput, model: str, state: RouterState) -> Decision:
    limits, target = now.settings.adaptive, now.targets.implementation
    if limits.handoff_policy == "guarded":
        evidence = state.handoff_evidence
        if evidence is None or evidence != _evidence(now, evidence.probability):
            return Decision(model, state.locked(), "handoff-no-evidence")
        if now.context is None or now.context < 0:
            return Decision(model, state, "handoff-context-unknown")
        if now.context > limits.max_handoff_context_tokens:
            return Decision(model, state, "handoff-context-large")
    if target is None or target not in now.catalog:
        return Decision(model, state, "handoff-model-unavailable")
    return Decision(target, _moved(now, state, target, "implementation").locked(), "initial-write")


def _armed_or_locked(now: RouteInput, state: RouterState, p: float | None) -> RouterState:
    limits = now.settings.adaptive
    evidence = _evidence(now, p) if limits.handoff_policy == "guarded" else None
    is_possible = state.slot == "standard" and now.targets.implementation and limits.handoff_tools
    if not (is_possible and (evidence or limits.handoff_policy == "first-write")):
        return state.locked()
    return state.but(
        handoff="first-write", stage_start_entry_id=now.log.tip, handoff_evidence=evidence
    )


def _evidence(now: RouteInput, p: float | None) -> HandoffEvidence | None:
    settings = now.settings
    if p is None or p >= settings.threshold or p > settings.adaptive.handoff_threshold:
        return None
    sample = now.log.sample(settings, with_history=True)
    return HandoffEvidence(input_key=sample.key, probability=p) if sample.is_complete else None


def _is_complete(now: RouteInput) -> bool:
    return now.log.sample(now.settings, with_history=True).is_complete


def _reconciled(now: RouteInput, state: RouterState) -> tuple[str, RouterState]:
    """With the settings, the catalog and the branch as they are now."""
    state, model = _adopted(now, state), now.saved
    if model is None:
        model = now.required(now.targets.standard)
        return model, _moved(now, state, model, "standard").locked()
    if state.config_key != now.settings.config_key:
        is_same = model == getattr(now.targets, state.slot or "", None)
        slot = state.slot if is_same and state.slot else now.targets.slot_of(model, state.phase)
        return model, _moved(now, state, model, slot).locked()
    if state.handoff != "locked" and state.stage_start_entry_id not in now.log:
        return model, state.locked()
    return model, state


def _adopted(now: RouteInput, state: RouterState) -> RouterState:
    """A state that another strategy saved."""
    if state.schema_version:
        return state
    model = now.saved or state.model
    return _fresh(now, model, now.targets.slot_of(model, state.phase)).but(
        turns_in_slot=now.settings.adaptive.min_dwell_turns,
        last_evaluated_user_entry_id=None if now.reason == "user" else now.log.user_entry,
    )


def _moved(now: RouteInput, state: RouterState, model: str, slot: Slot) -> RouterState:
    return state.but(
        phase="implementation" if slot == "implementation" else "planning",
        model=now.name_of(model),
        provider=now.settings.provider,
        slot=slot,
        stage_seq=(state.stage_seq or 0) + 1,
        turns_in_slot=state.turns_in_slot if slot == state.slot else 0,
        config_key=now.settings.config_key,
    )


def _fresh(now: RouteInput, model: str, slot: Slot) -> RouterState:
    return RouterState(
        phase="implementation" if slot == "implementation" else "planning",
        model=now.name_of(model),
        provider=now.settings.provider,
        handoff="locked",
        stage_start_entry_id=now.log.tip,
        schema_version=1,
        policy_version="adaptive-v3",
        strategy="adaptive",
        slot=slot,
        stage_seq=1,
        last_evaluated_user_entry_id=now.log.user_entry,
        last_compaction_entry_id=now.log.last_compaction,
        turns_in_slot=0,
        config_key=now.settings.config_key,
    )
