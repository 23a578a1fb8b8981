from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.config import Config, CostPolicy, Routing
from council_tui.core.domain.models import Model
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.token_cost import ApiCost
from council_tui.core.limits.conditions import Conditions
from council_tui.core.staffing.candidates import candidates_for
from council_tui.core.staffing.scoring import Criteria, rank, weights_for

WORKER = "implementation-worker"
PRICE = ApiCost(input_per_million=1, output_per_million=5)


def candidate(key="a/m", profile=None, billing=None, **fields):
    settings = {
        "profiles": {"models": {key: profile or {}}},
        "billing": {"providers": billing or {}},
    }
    provider, name = key.split("/")
    return candidates_for(
        [Model(provider=provider, id=name, **fields)], Conditions(Config(**settings))
    )[0]


@pytest.mark.parametrize("role", ROLES.values(), ids=ROLES)
def test_a_role_is_ranked_only_on_what_it_can_use(role):
    assert sum(role.weights.values()) == pytest.approx(1)
    assert ("bashReliability" in role.weights) == ("bash" in role.tools) == role.edits


def test_ratings_come_from_metadata_then_tier_then_profile():
    plain = candidate(reasoning=True).values
    assert (plain["reasoning"], plain["coding"], plain["autonomousExecution"]) == (6, 5, 4)
    rated = candidate(tier="strong", profile={"coding": 2, "review": None}).values
    assert [rated[name] for name in ("planning", "speed", "coding", "review")] == [9, 4, 2, 5]


@pytest.mark.parametrize(
    ("window", "rating"), [(None, 4), (63_999, 4), (64_000, 5), (128_000, 6), (500_000, 8)]
)
def test_long_context_follows_the_window_whatever_the_tier(window, rating):
    assert candidate(tier="strong", context_window=window).values["longContext"] == rating


def test_billing_is_found_by_profile_then_key_then_provider():
    entries = {"plan": "subscription", "a/m": "quota", "a": "free"}
    found = []
    while entries:
        billing = {name: {"billingType": kind} for name, kind in entries.items()}
        found.append(candidate(profile={"billingProfile": "plan"}, billing=billing).billing)
        del entries[next(iter(entries))]
    assert [entry.billing_type for entry in found] == ["subscription", "quota", "free"]


def test_a_profile_or_billing_entry_in_another_letter_case_still_applies():
    config = Config(
        profiles={"models": {"OpenAI/GPT-5": {"disabled": True}}},
        billing={"providers": {"OpenAI": {"billingType": "Quota", "marginalCostClass": "scarce"}}},
    )
    entry = candidates_for([Model(provider="openai", id="gpt-5")], Conditions(config))[0].entry
    assert (entry.billing_type, entry.cost_multiplier) == ("quota", 5)
    assert entry.problem == "its profile is disabled"


@pytest.mark.parametrize(
    ("fields", "kind", "efficiency"),
    [
        ({}, "unknown", 4.5),
        ({"api_cost": PRICE}, "metered", 5 * 0.65 + 6 * 0.35),
        ({"key": "acme-token-plan/m", "api_cost": PRICE}, "subscription", 10),
        ({"key": "token-planet/m"}, "unknown", 4.5),
        ({"billing": {"a": {"billingType": "free"}}, "api_cost": PRICE}, "free", 7),
        ({"billing": {"a": {"billingType": "quota", "costMultiplier": 100}}}, "quota", 0),
    ],
)
def test_cost_efficiency(fields, kind, efficiency):
    found = candidate(**fields)
    assert found.billing.billing_type == kind
    assert found.values["costEfficiency"] == pytest.approx(efficiency)


def test_a_policy_shifts_the_weights():
    def weight(policy, name):
        return weights_for("planner", Routing(), policy)[name]

    assert weight("economy", "costEfficiency") == pytest.approx(0.2 / 1.1)
    assert weight("quality", "costEfficiency") == pytest.approx(0.04 / 0.94)
    assert weight("speed", "speed") == pytest.approx(0.3 / 1.25)


@given(st.sampled_from(list(ROLES)), st.sampled_from(get_args(CostPolicy)), st.floats(0, 1e9))
def test_weights_always_sum_to_one(role, policy, weight):
    routing = Routing(role_weights={role: {"speed": weight, "costEfficiency": weight}})
    assert sum(weights_for(role, routing, policy).values()) == pytest.approx(1)


def test_a_score_and_its_reasons():
    [scored] = rank(
        [candidate(tier="strong", api_cost=PRICE)], Criteria(WORKER, Routing())
    ).eligible
    assert scored.score == pytest.approx(0.85 * 9 + 0.05 * 4 + 0.1 * 5.35)
    assert scored.arithmetic() == [
        "toolReliability contributed 2.70",
        "coding contributed 2.25",
        "autonomousExecution contributed 1.35",
        "metered ×1 billing",
        "listed at $3.00 per million tokens",
    ]


@given(st.permutations(["b/m", "a/z", "a/m"]))
def test_ties_go_to_the_first_key_whatever_the_rosters_order(keys):
    ranking = rank([candidate(key) for key in keys], Criteria(WORKER, Routing()))
    assert [scored.candidate.model.key for scored in ranking.eligible] == ["a/m", "a/z", "b/m"]


def test_a_reviewer_is_marked_down_for_resembling_the_team():
    seated = candidate("a/gpt-5", family="gpt")
    others = [candidate("a/glm", family="glm"), candidate("b/gpt-4", family="gpt")]
    field = [seated, *others, candidate("c/kimi", family="kimi")]

    def losses(role):
        eligible = rank(field, Criteria(role, Routing(), seated=[seated.model])).eligible
        return {s.candidate.model.id: round(eligible[0].score - s.score, 4) for s in eligible}

    assert losses("reviewer") == {"kimi": 0, "glm": 0.25, "gpt-4": 0.5, "gpt-5": 1.1}
    assert losses("verifier") == {"kimi": 0, "glm": 0, "gpt-4": 0, "gpt-5": 0.35}


def test_models_with_no_family_are_not_related():
    criteria = Criteria("reviewer", Routing(), seated=[candidate("a/1", family="").model])
    assert rank([candidate("b/2", family="")], criteria).eligible[0].penalties == {}


@pytest.mark.parametrize(
    ("fields", "criteria", "reason"),
    [
        ({"available": False, "unavailable_reason": "no key"}, {}, "not callable: no key"),
        ({"profile": {"disabled": True}}, {}, "profile is disabled"),
        ({"billing": {"a": {"billingType": "free", "disabled": True}}}, {}, "billing entry"),
        ({"profile": {"incompatibleRoles": [WORKER]}}, {}, "incompatibleRoles"),
        ({"profile": {"toolReliability": 3.9}}, {}, "3.9 is below 4"),
        ({}, {"routing": Routing(minimum_worker_tool_reliability=6)}, "5 is below 6"),
        ({}, {"pool": ["b/m"]}, "pool"),
        ({}, {"write_obstacle": "no commits"}, "no commits"),
        ({}, {"minimum_context_window": 1}, "context window"),
    ],
)
def test_every_exclusion_states_its_reason(fields, criteria, reason):
    ranking = rank([candidate(**fields)], Criteria(WORKER, **{"routing": Routing()} | criteria))
    assert ranking.eligible == [] and reason in ranking.excluded["a/m"]


def test_what_bars_a_writer_does_not_bar_a_scout():
    unreliable = candidate(profile={"toolReliability": 1})
    assert rank([unreliable], Criteria("scout", Routing(), write_obstacle="no git")).excluded == {}
