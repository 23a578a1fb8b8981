import json

import pytest

from council_tui.core.domain.errors import ConfigError, NotFoundError
from council_tui.core.staffing.compositions import Composition
from council_tui.core.staffing.compositions_file import CompositionsFile


@pytest.fixture
def file(tmp_path):
    return CompositionsFile(tmp_path / "council-compositions.json")


def test_what_is_saved_is_loaded(file):
    roles = {"scout": ["a/b", {"model": "c/d", "reasoningLevel": "high"}]}
    file.save(Composition(name="便宜", roles=roles))
    assert file.load().compositions == [Composition(name="便宜", roles=roles)]
    saved = json.loads(file.path.read_bytes())
    assert saved == {"version": 1, "compositions": [{"name": "便宜", "roles": roles}]}


def test_saving_a_name_again_replaces_only_its_roles(file):
    entry = {"Name": "cheap ", "Roles": {"Scout": ["a/b"]}, "note": "mine"}
    file.path.write_text(json.dumps({"Version": "1", "Compositions": [entry], "sessions": {}}))
    file.save(Composition(name="cheap", roles={"debugger": ["c/d"]}))
    entry["Roles"] = {"debugger": ["c/d"]}
    assert json.loads(file.path.read_text()) == {
        "Version": "1",
        "Compositions": [entry],
        "sessions": {},
    }


def test_a_name_is_found_in_any_case_and_a_wrong_one_lists_the_rest(file):
    with pytest.raises(NotFoundError, match="None is saved yet"):
        file.named("cheap")
    file.save(Composition(name="Cheap"))
    assert file.named("cheap").name == "Cheap"
    with pytest.raises(NotFoundError, match="Saved: Cheap"):
        file.named("dear")


def test_a_pool_keeps_its_first_sixteen_distinct_keys():
    keys = [f"a/{number}" for number in range(20)]
    pool = Composition(name="many", roles={"scout": ["no-slash", " a/0 ", *keys]}).roles["scout"]
    assert [entry.model for entry in pool] == keys[:16]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"compositions": [{"name": "a"}, {"name": "a"}]}, 'two compositions are named "a"'),
        ({"compositions": [{"name": "a", "roles": {"chef": []}}]}, "compositions.0.roles.chef"),
        ({"compositions": [{"name": " "}]}, "compositions.0.name"),
        ({"version": 2}, "version"),
    ],
)
def test_a_bad_file_is_explained_and_left_as_it_is(file, data, cause):
    file.path.write_text(json.dumps(data))
    with pytest.raises(ConfigError, match=cause):
        file.save(Composition(name="new"))
    assert json.loads(file.path.read_text()) == data


def test_one_past_the_limit_is_refused_with_a_way_out(file):
    file.path.write_text(json.dumps({"compositions": [{"name": n} for n in range(32)]}))
    with pytest.raises(ConfigError, match="Reuse a name"):
        file.save(Composition(name="new"))
    file.save(Composition(name="7", roles={"scout": ["a/b"]}))
    assert len(file.load().compositions) == 32 and file.named("7").roles
