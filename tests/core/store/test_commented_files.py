import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Council, Endpoint, JobRequest, ModelChoice
from council_tui.core.domain.errors import ConfigError
from council_tui.core.store.commented_json import loads, rewritten
from council_tui.core.store.files import editing, read_object
from tests.support.settings import save

TYPED = """// Mine.
{
    "url": "http://a/*b*/", // not a comment inside
    /* "gone": 1, */
    "list": [1, 2,], // two
}
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "settings.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_comments_and_trailing_commas_are_read_however_it_was_saved(path, encoding, line_end):
    path.write_text(TYPED, encoding=encoding, newline=line_end)
    assert read_object(path) == {"url": "http://a/*b*/", "list": [1, 2]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('// 智谱智谱\n/* é\n*/ {"é": 1 "b": 2}', "line 3, column 12: Missing a comma"),
        ('{"a": 1} /* open', "line 1.*comment is not closed"),
        ("/* open\n{}", "comment is not closed"),
        ('\0{"a": 1}', "line 1|not UTF-8"),
        ('{"a": 1, // one\n"a": 2,}', '"a" twice'),
    ],
)
def test_a_fault_after_comments_is_placed(path, text, cause):
    path.write_text(text, encoding="utf-8")
    with pytest.raises(ConfigError, match=cause):
        read_object(path)


def test_a_stored_file_name_that_is_not_utf8_comes_back(path):
    with editing(path) as data:
        data["caf\udce9"] = 1
    assert read_object(path) == {"caf\udce9": 1}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_changes_only_what_differs(path, line_end):
    path.write_text(TYPED, newline=line_end)
    with editing(path) as data:
        data["url"], data["new"] = "b", {"c": 1}
    added = '// two\n    "new": {\n      "c": 1\n    }\n'
    wanted = TYPED.replace("http://a/*b*/", "b").replace("// two\n", added)
    assert path.read_bytes().decode() == wanted.replace("\n", line_end)


@pytest.mark.parametrize("text", ["// Later.", '{"$comment": "Soon.", "$comment": "Later."}'])
def test_a_file_of_comments_alone_keeps_them(path, text):
    path.write_text(text)
    with editing(path) as data:
        data["a"] = 1
    assert text.strip("}") in path.read_text() and read_object(path)["a"] == 1


_KEYS = st.sampled_from(["a", "b", "//", '"', "é"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | st.text('/*,"\\]}\n', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=8,
)
_OBJECTS = st.dictionaries(_KEYS, _VALUES, max_size=4)


@given(_OBJECTS, _OBJECTS, st.randoms(use_true_random=False))
def test_any_edit_gives_the_new_data_and_loses_no_comment(old, new, random):
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', json.dumps(old))
    text, remarks = "", []
    for number, token in enumerate(tokens):
        may_trail = token in ("]", "}") and tokens[number - 1] not in ("[", "{")
        text += "," * (may_trail and random.random() < 0.5)
        if random.random() < 0.5 or not number:
            remarks.append(random.choice([f'// <{number}>, "]', f"/* <{number}>,\n}} */"]))
            text += remarks[-1] + "\n"
        text += token
    assert loads(text) == old
    for data in (new, old | new):
        saved = rewritten(text, data)
        assert json.dumps(loads(saved), sort_keys=True) == json.dumps(data, sort_keys=True)
        assert all(saved.count(remark) == 1 for remark in remarks)


async def test_every_file_that_council_rewrites_keeps_its_comments(repo, roster, server):
    def commented(data):
        return "// top\n" + json.dumps(data, indent=1)[:-2] + ", /* end */\n}"

    roster.write_text(commented(json.loads(roster.read_text())))
    team = {"name": "team", "roles": {"scout": ["open/small"]}}
    contents = {
        "council-config.json": {"security": {"readPaths": ["/opt/a"]}},
        "council-compositions.json": {"compositions": [team]},
        "model-assessment.json": {"summary": "Mine"},
        "jev-router.json": {"threshold": 0.6},
    }
    paths = [roster, *(save(name, commented(data)) for name, data in contents.items())]
    before = [each.read_text() for each in paths]
    async with Council(repo.path) as council:
        council.setup.set_recording(True)
        council.setup._store.config.add_to_security("readPaths", ["/opt/b"])
        endpoint = Endpoint(name="more", base_url=f"{server.url}/v1", api_key="$STAND_IN_KEY")
        council.setup.add_models(endpoint, [ModelChoice(id="large")], "free")
        await council.build(JobRequest(task="Look", composition="team"))
        council.router.save("claude/large", "open/small", "open/small", None)
        await (await council.run(JobRequest(task="Look", role="scout")))
        assert council.setup.config().security.read_paths == ["/opt/a", "/opt/b"]
        assert council.setup.roster_warnings() == []
    for each, was in zip(paths, before, strict=True):
        text = each.read_text()
        assert text != was and text.startswith("// top\n") and "/* end */" in text, each
