"""Edits to tests and to their configuration are flagged."""

import pytest

from council_tui.core.domain.diffs import is_test
from council_tui.demo.stand_in.turns import call
from tests.support.experts import change_by


@pytest.mark.parametrize(
    ("name", "old", "harmless", "tampered"),
    [
        ("pyproject.toml", "", "[tool.ruff]\n", "[tool.pytest.ini_options]\naddopts = '--co'\n"),
        ("setup.cfg", "", "[metadata]\n", "[tool:pytest]\naddopts = --co\n"),
        ("package.json", "{}", '{"name": "x"}', '{"scripts": {"test": "true"}}'),
        ("package.json", "{}", "{ }", "{"),
    ],
)
async def test_a_shared_file_is_flagged_only_for_its_part_about_tests(
    council, server, repo, name, old, harmless, tampered
):
    repo.commit("Settings", {name: old})
    ids = [
        await change_by(council, server, call("write", path=name, content=text))
        for text in (harmless, tampered)
    ]
    assert [len(council.runs.get(id).change.flags) for id in ids] == [0, 1]


def test_tests_are_known_by_name():
    tests = "tests/a.py a/test_b.py a_test.go x.spec.ts src/FooTest.java app/tests.py spec/a.rb"
    assert all(map(is_test, tests.split()))
    assert is_test("fixtures/a.txt") and is_test("tests/test_spec.py")
    assert not any(map(is_test, ["api_spec.py", "src/main/java/KeySpec.java"]))
    assert not any(map(is_test, ["latest.py", "contest/a.py", "Test.md.txt", "src/attest.rs"]))
