import json
import os

import pytest

from council_tui.core.domain.errors import ConfigError
from council_tui.core.store.config_file import ConfigFile
from council_tui.core.store.paths import locate

BY_ROLE = {"expertWindow": "interactive", "contentByRole": {"scout": "assistant"}}


@pytest.fixture
def config(tmp_path):
    def make(data, **variables):
        path = tmp_path / "council-config.json"
        path.write_text(json.dumps(data))
        return ConfigFile(locate(os.environ, config=path), variables)

    return make


def observing(**settings):
    return {"security": {"observability": settings}}


def test_with_no_file_nothing_is_recorded_and_nothing_has_been_chosen(store):
    settings = store.config.load().security.observability
    assert (settings.recording, settings.chosen, settings.redact_tool_args) == (False, False, True)
    assert not store.paths.data.exists()


def test_a_named_file_must_exist():
    with pytest.raises(ConfigError, match=r"gone\.json does not exist"):
        ConfigFile(locate(os.environ, config="gone.json"), {}).load()


def test_letter_case_and_quoted_values_change_nothing(config):
    clean = {"routing": {"maxExperts": 2, "roleWeights": {"scout": {"longContext": 0.5}}}}
    clean |= observing(expertWindow="interactive", redactToolArgs=False)
    typed = {
        "$comment": "mine",
        "Routing": {"max_experts": "2", "ROLEWEIGHTS": {"Scout": {"LongContext": "0.5"}}},
        "SECURITY": {"Observability": {"ExpertWindow": " Interactive", "redacttoolargs": "False"}},
    }
    loaded = config(typed).load()
    assert loaded.routing.max_experts == 2 and loaded == config(clean).load()


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ({"routing": {"maxExperts": 9}}, "routing.maxExperts"),
        ({"routing": {"maxExperts": 1, "MaxExperts": 2}}, "maxExperts is given twice"),
        ({"routing": {"roleWeights": {"chef": {}}}}, "routing.roleWeights.chef"),
        ({"routing": {"roleWeights": {"scout": {"speed": 1e308}}}}, "scout.speed"),
        ({"routing": {"apiPriceWeight": float("nan")}}, "routing.apiPriceWeight"),
        ({"routing": []}, "routing: Input should be an object"),
        ({"billing": {"providers": {"a": {}}}}, "billing.providers.a.billingType"),
        ({"profiles": {"models": {"a/\x1b[2Jb": {"coding": 11}}}}, "models.a/b.coding"),
        (observing(contentSteam="none"), "security.observability.contentSteam"),
        (observing(contentStream="transcript"), 'need expertWindow "interactive"'),
    ],
)
def test_a_bad_setting_is_named_by_its_path(config, data, named):
    with pytest.raises(ConfigError, match=r"council-config\.json") as caught:
        config(data).load()
    assert named in str(caught.value)


def test_the_file_is_read_again_when_it_changes(config):
    file = config({"routing": {"maxExperts": 3}})
    before = file.load()
    file.path.write_text("{")
    assert file.load() is before and f"{file.path}, line 1" in file.warnings()[0]
    file.path.write_text('{"routing": {"maxExperts": 1}}\n')
    assert file.warnings() == []
    assert (before.routing.max_experts, file.load().routing.max_experts) == (3, 1)


def test_recording_goes_on_and_off_and_other_keys_stay(config):
    file = config({"mine": [1]} | observing(**BY_ROLE))
    file.set_recording(True)
    on = file.load().security.observability
    assert [on.level_for("scout"), on.level_for("debugger")] == ["assistant", "transcript"]
    assert not on.redact_tool_args
    file.set_recording(False)
    off = file.load().security.observability
    assert (off.recording, off.chosen, off.level_for("scout")) == (False, True, "none")
    assert json.loads(file.path.read_text())["mine"] == [1]


def test_an_edit_follows_the_files_own_spelling(config):
    stream = {"expert_window": "interactive", "ContentStream": "assistant"}
    billing = {"Providers": {"Acme": {"billing_type": "quota", "costMultiplier": 3}}}
    file = config({"Security": {"observability": stream}, "Billing": billing})
    file.set_recording(False)
    file.set_billing("acme", "free")
    assert json.loads(file.path.read_text()) == {
        "Security": {"observability": {"expert_window": "off"}},
        "Billing": {"Providers": {"Acme": {"billing_type": "free", "costMultiplier": 3}}},
    }


def test_variables_beat_the_file(config):
    variables = {"EXPERT_COUNCIL_CONTENT": "NONE", "EXPERT_COUNCIL_REASONING": "Yes"}
    file = config(observing(**BY_ROLE), **variables)
    settings = file.load().security.observability
    assert (settings.level_for("scout"), settings.record_reasoning) == ("none", True)
    assert file.warnings() == []


def test_a_bad_level_in_the_variable_warns_and_is_ignored(config):
    file = config(observing(**BY_ROLE), EXPERT_COUNCIL_CONTENT="all")
    assert file.load().security.observability.level_for("scout") == "assistant"
    assert 'EXPERT_COUNCIL_CONTENT is ignored: "all"' in file.warnings()[0]


def test_a_grant_keeps_the_capitals_of_its_path_or_variable(config, home):
    typed = [" Network", "env:DATABASE_URL", "READ:/Volumes/Data", "read:~/Fixtures"]
    file = config({"security": {"toolGrants": {"Debugger": typed}}})
    assert file.load().security.tool_grants == {
        "debugger": ["network", "env:DATABASE_URL", "read:/Volumes/Data", f"read:{home}/Fixtures"]
    }
