"""A typo lifts no protection."""

import json

import pytest

from council_tui.core import Assignment, Council, CouncilError, FollowUp, JobRequest
from council_tui.core.domain.conversation import Conversation, UserMessage
from tests.support.app import using
from tests.support.experts import result_of
from tests.support.scripts import finish
from tests.support.settings import edit_members, save, set_policy

POLICY, SETTINGS, ROUTER = "route-policy.json", "council-config.json", "jev-router.json"
SLOTS = {"complex": "claude/large", "standard": "open/small", "implementation": "open/small"}


async def test_a_first_policy_with_a_trailing_comma_holds(council, server):
    save(POLICY, '{"system": {"deny": ["claude",], /* too dear */},}')
    result = await result_of(council, server, finish(), role="scout", model="claude/large")
    assert "denies it" in result.summary and server.requests == []


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (POLICY, '{"system": {"deny": ["claude"]}', "line 1, column 32"),
        (POLICY, "// nothing yet", "is empty"),
        (POLICY, {"system": {"deny": {"claude": True}}}, "system.deny"),
        (POLICY, {"system": {"dney": ["claude"]}}, 'mean "deny"'),
        (POLICY, {"system": {"denied": ["claude"]}}, 'mean "deny"'),
        (POLICY, {"sessions": {"default": {"allowlist": ["open"]}}}, 'mean "allow"'),
        (POLICY, {"deny": ["claude"]}, 'mean "system.deny"'),
        (POLICY, {"global": {"deny": ["claude"]}}, '"global" is not a setting'),
        (POLICY, {"providers": {"open": {"dailyTokensCap": 5}}}, 'mean "dailyTokenCap"'),
        (SETTINGS, {"securty": {}}, '"securty" is not a setting. Did you mean "security"'),
        (SETTINGS, {"jobUsd": 1}, 'mean "budget.jobUsd"'),
        (SETTINGS, {"budgte": {"dailyUsd": 1}}, 'mean "budget"'),
        (SETTINGS, {"budget": {}, "sandbox": "required"}, 'mean "security.sandbox"'),
        (SETTINGS, {"security": {"budget": {"dailyUsd": 1}}}, 'mean "budget"'),
        (SETTINGS, {"security": {"sandbx": "required"}}, 'mean "sandbox"'),
        (SETTINGS, {"profiles": {"models": {"a/b": {"disable": True}}}}, 'mean "disabled"'),
        (SETTINGS, {"profile": {"models": {"a/b": {"disabled": True}}}}, 'mean "profiles"'),
    ],
)
async def test_rules_that_cannot_be_known_stop_every_kind_of_work(
    council, repo, server, name, content, said
):
    save(ROUTER, {"models": SLOTS, "classifier": False})
    earlier = await result_of(council, server, finish(), role="scout")
    path, hello = save(name, content), Conversation(messages=[UserMessage("Hello")])
    # One that was running when the file was saved, and one that starts afterwards.
    async with Council(repo.path) as later:
        for each in (council, later):
            for work in (
                each.run(JobRequest(task="Look")),
                each.build(JobRequest(task="Look")),
                each.delegate(Assignment(role="scout", task="Look")),
                each.follow_up(
                    earlier.execution_metadata.execution_id, FollowUp(instructions="On")
                ),
                each.router.relay().complete(hello, id, id),
            ):
                with pytest.raises(CouncilError, match=f"(?s){name}.*{said}.*No model is called"):
                    await work
            assert any(said in warning for warning in (await each.routing.inspect()).warnings)
        assert len(server.requests) == 1
        path.unlink()
        assert (await result_of(later, server, finish(), role="scout")).status == "success"


def test_the_commands_name_the_typo_and_the_panel_asks_nobody(cli, server):
    save(SETTINGS, {"securty": {"sandbox": "required"}})
    asked, ran, inspected, examined = cli.each(
        ["ask", "Why?"], ["run", "Fix"], ["inspect"], ["doctor"]
    )
    assert [each[0] for each in (asked, ran, inspected, examined)] == [1, 1, 0, 1]
    for _, out, err in (asked, ran, inspected, examined):
        assert "securty" in out + err and 'Did you mean "security"' in (out + err).replace("\\", "")
    save(SETTINGS, {})
    save(POLICY, "{")
    assert "No model is called" in cli.error("ask", "Why?") and server.requests == []


async def test_the_app_names_the_typo(repo, roster):
    save(SETTINGS, {"securty": {}, "security": {"observability": {"expertWindow": "off"}}})
    async with Council(repo.path) as council, using(council, (80, 24)) as user:
        await user.see("securty")


async def test_the_defaults_are_no_good_version_of_first_settings_that_are_broken(repo, roster):
    async with Council(repo.path) as council:
        await council.roster()
        save(SETTINGS, '{"budget": {"dailyUsd": 1}')
        with pytest.raises(CouncilError, match=r"(?s)line 1.*No model is called"):
            await council.run(JobRequest(task="Look"))


async def test_a_misspelt_policy_is_no_good_copy(repo, roster):
    for content in ({"system": {"denny": ["claude"]}}, "{"):
        save(POLICY, content)
        assert (
            "No model is called"
            in (await Council(repo.path).preview(JobRequest(task="A"))).obstacle
        )


@pytest.mark.parametrize(
    ("name", "content", "likely"),
    [
        (
            SETTINGS,
            {"routing": {"diversity": {"repeatedModelPenality": 1}}},
            "repeatedModelPenalty",
        ),
        (SETTINGS, {"security": {"readPath": ["/opt"]}}, "readPaths"),
        (POLICY, {"system": {"notes": "Mine"}}, "note"),
        ("council-compositions.json", {"compositions": [{"name": "a", "rols": {}}]}, "roles"),
        ("model-assessment.json", {"models": {"open/small": {"codeing": 3}}}, "coding"),
        (ROUTER, {"adaptive": {"handoffPolcy": "guarded"}}, "handoffPolicy"),
    ],
)
async def test_a_harmless_typo_is_named_and_work_goes_on(council, server, name, content, likely):
    save(name, content)
    (warning,) = council.setup.roster_warnings()
    assert name in warning and f'Did you mean "{likely}"?' in warning
    assert any(likely in each.message for each in (await council.doctor()).findings)
    assert (await result_of(council, server, finish(), role="scout")).status == "success"


async def test_comments_and_keys_of_later_releases_draw_nothing(council, server):
    security = {"observability": {"$comment": "Mine"}, "quarantine": {"disabled": True}}
    save(SETTINGS, {"$schema": "x", "security": security, "budgetAlerts": 1})
    set_policy(**{"$schema": "x"})
    assert council.setup.roster_warnings() == []
    set_policy(regions=["eu"])
    assert (await result_of(council, server, finish(), role="scout")).status == "success"


def test_a_key_that_is_refused_comes_with_the_likely_one(repo, roster):
    save(SETTINGS, {"budget": {"dialyUsd": 5}})
    with pytest.raises(CouncilError, match='Did you mean "dailyUsd"'):
        Council(repo.path).setup.config()


@pytest.mark.parametrize(
    ("fields", "likely", "is_usable"),
    [
        ({"enabeld": False}, "enabled", False),
        ({"proxi": "", "backups": [{"provider": "open"}]}, "proxy", False),
        ({"dialect": {"limit_feild": "max_tokens"}}, "limit_field", False),
        ({"teir": "fast"}, "tier", True),
        ({"price": {"input": 1, "output": 2, "cache_red": 1}}, "cache_read", True),
    ],
)
async def test_a_typo_in_the_roster_costs_at_most_its_member(
    council, roster, fields, likely, is_usable
):
    edit_members(roster, **fields)
    assert f'"{likely}"' in council.setup.roster_warnings()[0]
    assert {not each.problem for each in await council.roster()} == {is_usable}


@pytest.mark.parametrize("content", ["{", {"threshold": 7}, {"clasifier": False}])
def test_a_broken_router_file_stops_only_the_router(cli, server, content):
    save(ROUTER, content)
    ran, inspected, asked, routed, status = cli.each(
        ["--json", "run", "--ask", "Look"],
        ["inspect"],
        ["ask", "Why?"],
        ["delegate", "scout", "Look", "--model", "jev/auto", "--timeout-ms", "9000"],
        ["router", "status"],
    )
    assert json.loads(ran[1])["status"] == "success" and inspected[0] == 0
    assert "not callable" in routed[1] and "failed" in routed[1]
    assert status[0] == 1 and "No model is called" not in asked[2]
    assert any("Why?" in request.said[0] for request in server.requests)
    for _, out, err in (ran, inspected, routed, status):
        assert ROUTER in out + err
