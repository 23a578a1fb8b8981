import json
import os

import pytest

from council_tui.core import ConfigError, Council
from tests.support.settings import save


async def status_of(repo, **variables):
    return await Council(repo.path, environ=os.environ | variables).router.status()


async def test_files_merge_in_order_and_a_projects_needs_accepting(repo, home, roster):
    (pi := home / ".pi/agent").mkdir(parents=True)
    first = {
        "provider": "OPEN",
        "models": {"standard": "small", "direct": "a"},
        "classifier": False,
    }
    first |= {"strategy": "Shadow", "adaptive": {"handoffTools": ["a", "b"], "typo": 1}}
    (pi / "jev-router.json").write_text("\ufeff" + json.dumps(first))
    (pi / "settings.json").write_text('{"modelThinkingLevels": {"open/small": "high"}}')
    second = {"provider": None, "Threshold": "0.6", "adaptive": {"handoffTools": ["c"]}}
    save("jev-router.json", second | {"models": {"complex": "claude/large", "direct": None}})
    repo.write({".pi/jev-router.json": '{"classifier": "typesafe/other"}'})
    status = await status_of(repo)
    settings = status.settings
    assert (settings.strategy, settings.threshold, settings.classifier) == ("record", 0.6, None)
    assert (settings.adaptive.handoff_tools, settings.model_thinking_levels) == (
        ["c"],
        {"open/small": "high"},
    )
    slots = [(each.model, each.problem) for each in status.slots]
    assert slots == [
        ("claude/large", None),
        ("open/small", None),
        ("OPEN/gpt-6-luna", "it is not on the roster"),
    ]
    for words in ("adaptive.typo is not a setting", '"shadow"', "council router accept"):
        assert words in " ".join(status.warnings)

    Council(repo.path).router.accept_project_file()
    status = await status_of(repo)
    assert (status.classifier.model, len(status.files)) == ("typesafe/other", 3)
    repo.write({".pi/jev-router.json": "{"})
    assert (await status_of(repo)).classifier is None
    alone = await status_of(repo, JEV_ROUTER_CONFIG="absent.json", JEV_ROUTER_DEBUG="1")
    assert (alone.files, alone.on_roster, alone.settings.debug) == ([], False, True)


async def test_a_bad_value_names_its_file_and_key(repo, roster):
    faults = [
        ({"strategy": None}, "strategy"),
        ({"adaptive": None}, "adaptive"),
        ({"adaptive": {"minDwellTurns": None}}, "adaptive.minDwellTurns"),
        ({"adaptive": {"minDwellTurns": True}}, "adaptive.minDwellTurns"),
        ({"adaptive": {"handoffTools": ["bash"]}}, "adaptive.handoffTools"),
        ({"diagnostics": {"record": None}}, "diagnostics.record"),
        ({"classifier": {"timeoutMs": 60_001}}, "classifier.timeoutMs"),
        ({"classifier": {"temperature": 0}}, "classifier.temperature"),
        ({"models": {"standard": " "}}, "models.standard"),
        ({"virtual": {"thinkingLevels": []}}, "virtual.thinkingLevels"),
        ({"threshold": 0.15}, "adaptive.downgradeThreshold"),
        ("{", "line 1"),
    ]
    for content, key in faults:
        save("jev-router.json", content)
        with pytest.raises(ConfigError, match=f"(?s)jev-router.json.*{key}"):
            await Council(repo.path).router.status()
