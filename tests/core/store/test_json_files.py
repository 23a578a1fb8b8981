import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.errors import ConfigError
from council_tui.core.store.files import editing, read_object, write_atomically

TEXT = '{\n"label": "智谱"\n}\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "settings.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(path, encoding, line_end):
    path.write_text(TEXT, encoding=encoding, newline=line_end)
    assert read_object(path) == {"label": "智谱"}


def test_a_missing_or_blank_file_is_empty(path):
    assert read_object(path) == {}
    path.write_text(" \r\n", encoding="utf-8-sig")
    assert read_object(path) == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"a": 1\n"b": 2}', "line 3, column 1"),
        (b"[]", "one JSON object"),
        (TEXT.encode("gbk"), "not UTF-8"),
        (b'{"a": {"b": 1, "b": 2}}', '"b" twice'),
        (b'{"a":' + b"[" * 32 + b"]" * 32 + b"}", "more than 32 deep"),
        (b"[" * 500_000, "more than 32 deep"),
        (b'{"a":' + b"9" * 5000 + b"}", "thousands of digits"),
        (b"{}" + b" " * 1_048_575, "larger than 1 MiB"),
    ],
    ids=["comma", "array", "gbk", "twice", "deep", "bottomless", "number", "large"],
)
def test_a_bad_file_is_named_with_its_cause_and_never_overwritten(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ConfigError, match=cause) as caught, editing(path) as data:
        data["new"] = 1
    assert path.name in str(caught.value) and path.read_bytes() == content


def test_repeats_that_leave_no_doubt_are_accepted(path):
    path.write_text('{"$comment": "a", "$comment": "b", "n": [1], "n": [1]}')
    assert read_object(path)["n"] == [1]


@given(st.integers(0, len(TEXT)), st.binary(max_size=4))
def test_damage_gives_an_object_or_a_config_error(path, place, damage):
    content = TEXT.encode()
    path.write_bytes(content[:place] + damage + content[place + 1 :])
    try:
        assert isinstance(read_object(path), dict)
    except ConfigError as error:
        assert path.name in str(error)


def test_an_edit_keeps_other_keys_and_a_symlink(path, tmp_path):
    path.write_text(TEXT, encoding="utf-8")
    link = tmp_path / "link.json"
    link.symlink_to(path)
    with editing(link) as data:
        data["new"] = 1
    assert link.is_symlink()
    assert path.read_text("utf-8") == '{\n  "label": "智谱",\n  "new": 1\n}\n'


def test_a_new_file_and_every_folder_made_for_it_are_private(tmp_path):
    path = tmp_path / "a" / "b" / "new.json"
    with editing(path) as data:
        data["new"] = 1
    modes = [each.stat().st_mode & 0o777 for each in (path, *path.parents[:2])]
    assert modes == [0o600, 0o700, 0o700]


def test_simultaneous_edits_all_land(path):
    def add(number):
        with editing(path) as data:
            data[str(number)] = number

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(12)))
    assert sorted(json.loads(path.read_text()).values()) == list(range(12))


def test_a_place_that_cannot_hold_a_file_is_explained(path):
    path.mkdir()
    with pytest.raises(ConfigError, match="cannot be read"):
        read_object(path)
    (path / "file").touch()
    with pytest.raises(ConfigError, match="cannot be saved"), editing(path / "file" / "a.json"):
        pass


def test_a_failed_save_leaves_no_draft(path):
    path.mkdir()
    with pytest.raises(IsADirectoryError):
        write_atomically(path, "{}")
    assert not list(path.parent.glob(".*.tmp"))
