"""The rules that hold under every strategy. `decide` is a pure function."""

from collections.abc import Sequence

from council_tui.core.router.settings import LEVELS, RouterSettings
from council_tui.core.router.state import Classification, Decision, RouteInput, Slot, Step
from council_tui.core.router.strategies import adaptive_hand_off, fixed_hand_off


def decide(now: RouteInput, classification: Classification | None = None) -> Step:
    """If it returns a sample, classify that and call it again with the reading."""
    targets, is_adaptive = now.targets, now.settings.strategy == "adaptive"
    if now.reason == "direct":
        model = now.required(targets.direct or targets.implementation or targets.standard)
        return Decision(model, now.state, "direct")
    if now.reason == "retry":
        return _retry(now)
    if now.state:
        return (adaptive_hand_off.go_on if is_adaptive else fixed_hand_off.go_on)(
            now, now.state, classification
        )
    planner, p = _reusable_planner(now), classification.p if classification else None
    if now.reason == "user" and not (planner or classification):
        return now.log.sample(now.settings, with_history=is_adaptive)
    is_complex = p is not None and p >= now.settings.threshold
    slot: Slot = targets.slot_of(planner) if planner else "complex" if is_complex else "standard"
    model = planner or now.required(targets.complex if is_complex else targets.standard)
    state = (
        adaptive_hand_off.begin(now, model, slot, p)
        if is_adaptive
        else fixed_hand_off.begin(now, model)
    )
    return Decision(model, state, "previous-reused" if planner else "initial")


def _retry(now: RouteInput) -> Decision:
    saved, targets = now.saved, now.targets
    if now.failed and now.failed in now.catalog and now.failed in (saved, *targets.keys):
        model = now.failed
    else:
        model = saved or _reusable_planner(now) or now.required(targets.standard)
    if model == saved:
        return Decision(model, now.state, "retry-sticky")
    strategy = adaptive_hand_off if now.settings.strategy == "adaptive" else fixed_hand_off
    reason = "retry-sticky" if model == now.failed else "state-recovered"
    return Decision(model, strategy.stranded_on(now, model), reason)


def _reusable_planner(now: RouteInput) -> str | None:
    last = now.log.last_model
    is_planner = last in (now.targets.complex, now.targets.standard)
    return last if last and is_planner and last in now.catalog else None


def thinking_level(
    settings: RouterSettings, model: str, asked: str | None, supported: Sequence[str]
) -> str | None:
    """The nearest that the model has, looking upwards first."""
    levels = settings.model_thinking_levels
    level = levels.get(settings.virtual.key) or levels.get(model) or asked
    if level is None or level not in LEVELS[1:]:
        return None
    place = LEVELS.index(level)
    return next((each for each in LEVELS[place:] + LEVELS[place::-1] if each in supported), None)
