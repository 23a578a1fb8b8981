from council_tui.core.domain.config import Config
from council_tui.core.domain.models import Model
from council_tui.core.domain.requests import JobRequest
from council_tui.core.limits.conditions import Conditions
from council_tui.core.staffing.candidates import candidates_for
from council_tui.core.staffing.choose_models import plan_team
from council_tui.core.staffing.compositions import Composition
from council_tui.core.staffing.scoring import Criteria

WORKER = "implementation-worker"
COMPLEX = "Refactor the distributed cache"
MODELS = [
    Model(provider="a", id="big", tier="strong", supported_reasoning_levels=["low", "high"]),
    Model(provider="b", id="mid", tier="standard"),
    Model(provider="c", id="small", tier="fast"),
]


def plan(task="Implement login", models=MODELS, config=None, roles=None, obstacle=None, **request):
    config = Config.model_validate(config or {})
    candidates = candidates_for(models, Conditions(config))
    composition = roles and Composition(name="saved", roles=roles)
    request = JobRequest(task=task, **request)
    keys = [model.key for model in models]

    def criteria(role):
        pool = composition.pool(role, keys) if composition else {}
        policy, pin = request.cost_policy or "balanced", request.pins.get(role)
        return Criteria(role, config.routing, policy, pool, write_obstacle=obstacle, pin=pin)

    return plan_team(request, candidates, criteria)


def seats(plan):
    return {seat.role: seat.model for seat in plan.experts}


def test_the_best_model_sits_with_the_rest_as_alternatives():
    worker, verifier = plan().experts
    assert (worker.role, worker.model, worker.read_only) == (WORKER, "a/big", False)
    assert [each.model for each in worker.alternatives] == ["b/mid", "c/small"]
    assert [each.model for each in worker.standings()] == ["a/big", "b/mid", "c/small"]
    assert verifier.read_only and verifier.tools == ["read", "grep", "find", "ls"]
    assert verifier.reason[-1] == "already has a seat (−0.35)"


def test_economy_seats_a_cheaper_model_than_balanced_does():
    scarce = {"billingType": "quota", "costMultiplier": 5}
    plentiful = {"billingType": "subscription", "costMultiplier": 0.1}
    config = {"billing": {"providers": {"a": scarce, "b": plentiful}}}
    assert seats(plan(config=config))[WORKER] == "a/big"
    assert seats(plan(config=config, cost_policy="economy"))[WORKER] == "b/mid"


def test_the_smaller_limit_applies_and_the_dropped_roles_are_named():
    limited = plan(COMPLEX, config={"routing": {"maxExperts": 2}}, max_experts=3)
    assert list(seats(limited)) == [WORKER, "verifier"]
    assert limited.warnings == ["A limit of 2 leaves out: planner, reviewer."]
    assert list(seats(plan(COMPLEX, max_experts=1))) == [WORKER]


def test_a_pool_filters_without_ordering_and_other_roles_route_freely():
    pooled = plan(roles={WORKER: ["c/small", "B/Mid"], "verifier": []})
    assert seats(pooled) == {WORKER: "b/mid", "verifier": "a/big"}


def test_a_pin_beats_the_scores_and_is_never_replaced():
    assert seats(plan(pins={WORKER: "c/small"}))[WORKER] == "c/small"
    unknown = plan(pins={WORKER: "x/y"})
    assert unknown.obstacle == "x/y is not on the roster. Name one of: a/big, b/mid, c/small."
    barred = plan(pins={WORKER: "c/small"}, roles={WORKER: ["a/big"]})
    assert WORKER not in seats(barred) and "c/small cannot sit" in barred.obstacle


def test_only_an_empty_lead_seat_stops_a_job():
    assert "the roster is empty" in plan(models=[]).obstacle
    assert plan(COMPLEX, obstacle="no commits").obstacle.endswith(f"{WORKER}: no commits")
    unverified = plan(roles={"verifier": ["gone/model"]})
    assert unverified.obstacle is None and list(seats(unverified)) == [WORKER]
    assert "Nobody can sit as verifier" in unverified.warnings[0]


def test_the_compositions_reasoning_level_beats_the_profiles():
    config = {"profiles": {"models": {"a/big": {"preferredReasoningByRole": {WORKER: "Low"}}}}}

    def level(asked):
        roles = {WORKER: [{"model": "a/big", "reasoningLevel": asked}]}
        return plan(config=config, roles=roles).experts[0].reasoning_level

    assert [level(None), level("HIGH"), level("extreme")] == ["low", "high", None]


def test_the_fingerprint_follows_the_set_of_models():
    assert plan(models=MODELS[::-1]).inventory_fingerprint == plan().inventory_fingerprint
    assert plan(models=MODELS[1:]).inventory_fingerprint != plan().inventory_fingerprint
