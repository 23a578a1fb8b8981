import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import ConfigError, Council, CouncilError
from council_tui.core.store import commented_json
from tests.support.app import using
from tests.support.command import KEY

TOKEN = "oauth-access-0123456789"
LOGIN = {"type": "oauth", "access": TOKEN, "refresh": TOKEN, "expires": 4_000_000_000_000}
VALUES = st.recursive(
    st.text('/,"\\]} \n', max_size=6),
    lambda inner: st.lists(inner, min_size=1, max_size=3) | st.fixed_dictionaries({"//": inner}),
)


def provider(server, key, **more):
    cost = {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 0}
    models = [{"id": "small", "cost": cost, "contextWindow": 64_000, "reasoning": True}]
    address = {"baseUrl": f"{server.url}/v1", "api": "openai-completions"}
    return address | {"apiKey": key, "models": models} | more


@given(VALUES)
def test_comments_and_trailing_commas_go_and_strings_stay(value):
    lines = json.dumps([value], indent=1).split("\n")
    closes = [each.strip()[0] in "]}" for each in lines[1:]]
    typed = [line + "," * close + ' // a, "b ]' for line, close in zip(lines, closes, strict=False)]
    assert commented_json.loads("\n".join([*typed, "]"])) == [value]


async def test_first_run_imports_prices_and_references_and_asks_before_a_command(
    repo, home, server, pi_files, monkeypatch
):
    monkeypatch.setenv("MINE", "another-key")
    providers = {"a": provider(server, "$MINE", headers={"x-team": "$$1 ${MINE}"})}
    providers["b"] = provider(server, f"!touch ~/ran; echo {KEY[:9]}'{KEY[9:]}'")
    typed = json.dumps({"providers": providers})[:-1] + ",\r\n// Mine\r\n}"
    pi_files(models="\ufeff" + typed, auth={"c": LOGIN})
    async with Council(repo.path) as council, using(council) as user:
        await user.see("Import from Pi")
        await user.press("2", "enter")
        await user.see("Its key stays in MINE.", "Its key comes from a command.")
        await user.press("enter")
        await user.see("1 of 1 ticked")
        await user.press("ctrl+s")
        for key in ("1", "2"):
            await user.see("Import from Pi", without="stays in MINE")
            await user.press("enter")
            await user.see("Run a key command?", "touch ~/ran")
            assert not (home / "ran").exists()
            await user.press(key, "enter")
        await user.see("Models of b")
        await user.press("ctrl+r")
        await user.see("✓ works")
        await user.press("ctrl+s")
        await user.see("Import from Pi")
        await user.press("escape")
        await user.see("Record transcripts?")
        [model, _] = await council.models()
    saved = (home / ".config/model-council/config.json").read_text()
    a, b = json.loads(saved)["providers"].values()
    assert (a["api_key"], a["headers"], b["api_key"]) == ("${MINE}", {"x-team": "$1 ${MINE}"}, KEY)
    assert TOKEN not in saved and (model.key, model.context_window) == ("a/small", 64_000)
    rates = {"inputPerMillion": 3, "outputPerMillion": 15, "cacheReadPerMillion": 0.3}
    assert model.api_cost.to_data() == rates


async def test_a_login_beats_the_models_file_and_faults_are_named(council, server, pi_files):
    providers = {name: provider(server, "BARE_NAME") for name in "abc"}
    logins = {"b": {"type": "api_key", "key": "$X", "env": {"X": "own"}}}
    logins["c"] = {"type": "api_key", "key": "!echo half-a-key; exit 3"}
    pi_files(models={"providers": providers}, auth=logins)
    a, b, c = await council.pi.providers()
    assert (a.endpoint.api_key, b.endpoint.api_key) == ("BARE_NAME", "own")
    with pytest.raises(CouncilError, match="exit code 3") as caught:
        await council.pi.unlock(c)
    assert "half" not in str(caught.value)
    pi_files(auth=f'{{"b": {{"key": "{TOKEN}"}}}}')
    with pytest.raises(ConfigError, match=r"auth\.json cannot be read: b\.type") as caught:
        await council.pi.providers()
    assert TOKEN not in str(caught.value)


async def test_the_real_pi_lists_its_own_models_and_runs_no_command(real, repo, home, pi_files):
    real("pi")
    logins = {name: {"type": "api_key", "key": "$K"} for name in ("openai", "google", "anthropic")}
    logins["openrouter"] = {"type": "api_key", "key": "$OPENROUTER_API_KEY"}
    logins |= {"openai-codex": LOGIN, "deepseek": {"type": "api_key", "key": "!touch ~/ran"}}
    pi_files(auth=logins, settings={"enabledModels": ["anthropic/*sonnet*"]})
    async with Council(repo.path) as council:
        found = {each.name: each for each in await council.pi.providers()}
        plan = found["openai-codex"]
        saved = council.setup.add_models(plan.endpoint, plan.models[:1], plan.billing)
        [entry] = await council.roster()
    formats = {name: each.endpoint.format for name, each in found.items()}
    assert formats == dict.fromkeys(logins, "openai") | {
        "openai": "responses",
        "anthropic": "anthropic",
        "openai-codex": "pi",
    }
    assert plan.key_command == "touch ~/ran"
    assert (entry.state, entry.billing_type) == ("ready", "subscription")
    assert found["anthropic"].favourites and all(m.price for m in found["anthropic"].models)
    assert TOKEN not in saved.read_text() + repr(found) and not (home / "ran").exists()
