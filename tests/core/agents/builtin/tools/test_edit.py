import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.agents.builtin.tools.line_numbers import DROPPED, without_numbers
from council_tui.core.agents.builtin.tools.replacing import replace_text
from council_tui.core.agents.file_access import ToolError
from tests.conftest import KEY
from tests.support.repos import CALC


def replaced(text, old, new, everywhere=False):
    return replace_text(text, old, new, everywhere=everywhere, name="a", redact=str).text


async def test_replace_all_and_several_edits(use, repo):
    repo.write({"a.txt": "a = 1\r\nb = a\nc = a\r\n"})
    twice = await use("edit", path="a.txt", old_text="= a", new_text="= x")
    assert "more than once, at line 2, 3" in twice.text and "replace_all" in twice.text
    done = await use("edit", path="a.txt", old_text="= a", new_text="=\n x", replace_all=True)
    assert (done.text, done.added, done.removed) == ("Edited a.txt in 2 places.", 4, 2)
    assert repo.read("a.txt") == "a = 1\r\nb =\n x\nc =\r\n x\r\n"
    edits = [
        {"old_text": "1", "new_text": "x"},
        {"old_text": "x", "new_text": "", "replace_all": True},
    ]
    assert (await use("edit", path="a.txt", edits=edits)).text == "Edited a.txt in 4 places."
    assert repo.read("a.txt") == "a = \r\nb =\n \nc =\r\n \r\n"


async def test_several_edits_are_all_or_nothing(use, repo):
    good = {"old_text": "a - b", "new_text": "a + b"}
    for arguments, says in [
        ({"edits": [good, good]}, "Edit 2 of 2 failed, so none was made"),
        ({"edits": [good, {"old_text": "add"}]}, "edits.1.new_text"),
        ({"edits": [good | {"path": "other.py"}]}, "edits.0.path: There is no such"),
        ({"edits": [good], "old_text": "add", "new_text": "sum"}, "either"),
        ({"old_text": "add"}, "new_text"),
    ]:
        outcome = await use("edit", path="calc.py", **arguments)
        assert (outcome.ok, says in outcome.text) == (False, True), outcome.text
        assert repo.read("calc.py") == CALC


@given(
    st.lists(st.sampled_from(["a", "b", "ab", "\n"])), st.sampled_from(["a", "aa", "a\nb", "\n"])
)
def test_replace_all_agrees_with_a_plain_replacement(pieces, old):
    text = "".join([*pieces, old, "\n"])
    for ending in ("\n", "\r\n"):
        edited = replaced(text.replace("\n", ending), old, "x\ny", everywhere=True)
        assert edited == text.replace(old, "x\ny").replace("\n", ending)


@pytest.mark.parametrize(
    ("text", "old", "new", "wanted"),
    [
        ("say “hello” now", 'say "hello"', 'say "good bye"', "say “good bye” now"),
        ("“a” it’s", '"a" it\'s', '"a" or "b", it isn\'t', "“a” or “b”, it isn’t"),
        ("f('it’s')", "f('it's')", "g('it's', 'x')", "g('it’s', 'x')"),
        ("# “a”\nx = 1", '# "a"\nx = 1', '# "a"\nx = "b"', '# “a”\nx = "b"'),
        ('x = "a"', "x = “a”", "x = “b” + “c”", 'x = "b" + "c"'),
        ("a — b…", "a - b...", "a - b - well-known...", "a — b — well-known…"),
        ("5\xa0km\u200b away", "5 km away", "6 km away", "6\xa0km\u200b away"),
        ("cafe\u0301 one", "café one", "café two", "cafe\u0301 two"),
        ("你好，世界", "你好,世界", "你好,朋友", "你好，朋友"),
        ("a  \r\nb\t\r\nc\r\n", "a\nb\n", "a\nB\n", "a  \r\nB\t\r\nc\r\n"),
        ("x   = 1\ny", "x = 1", "x = 2", "x   = 2\ny"),
        ("a\nlast", "last\n", "end\n", "a\nend"),
        ("a\n\t‘b’\n\tc\n", "'b'\n", "", "a\n\tc\n"),
        ("\ufeff‘a’\nb", "'a'\nb", "'c'\nb", "\ufeff‘c’\nb"),
        # Tabs for spaces, a block without its indentation, and another width.
        (
            "\tif a:\n\t\tb\n",
            "    if a:\n        b",
            "    if a:\n        if c:\n            b",
            "\tif a:\n\t\tif c:\n\t\t\tb\n",
        ),
        ("\tb\n", "    b", "    if a:\n        b", "\tif a:\n\t\tb\n"),
        (
            "    if a:\n        b\n",
            "if a:\n    b",
            "if a:\n    c\nd",
            "    if a:\n        c\n    d\n",
        ),
        ("if a:\n  b\n", "if a:\n    b", "if a:\n    if c:\n        b", "if a:\n  if c:\n    b\n"),
        (
            "  f(‘a’,\n    b)\n",
            "f('a',\n    b)",
            "g('a',\n    b,\n    c)",
            "  g(‘a’,\n    b,\n    c)\n",
        ),
        ("x = ‘a’ + b\n", " 'a' + b", " 'a' - b", "x = ‘a’ - b\n"),
        # Line numbers, as read shows them.
        ("a\n\n  b\n", "1\ta\n2\n3\t  b", "1\ta\n2\t\n3\t  c\n  d", "a\n\n  c\n  d\n"),
        ("a\nb\n", "a\n     2→b", "a\nc", "a\nc\n"),
        ("a\nb\n", "b", "2\tc\n3\td", "a\nc\nd\n"),
        ("1\ta\n2\tb\n", "2\tb", "2\tc\n3\td", "1\ta\n2\tc\n3\td\n"),
        ("7\ta\n8\tb\n", "2\t8\tb", "2\t8\tc", "7\ta\n8\tc\n"),
    ],
)
def test_a_near_miss_lands_in_the_files_own_style(text, old, new, wanted):
    assert replaced(text, old, new) == wanted


@pytest.mark.parametrize(
    ("text", "old", "new", "says"),
    [
        ("‘a’\n’a’\n", "'a'", "b", "nearly matches in a more than once, at line 1, 2"),
        ("if a:\n    b\nc\n", "if a:\n    b\n    c", "x", "-\t    c\n+3\tc"),
        ("max = 1\n", "  x = 1", "  x = 2", "not in a"),
        ("a b\n", "ab", "c", "not in a"),
        ("‘a’\n", "'a'", "‘a’", "not in a"),
        ("\ta\n\t\tb\n", "    a\n        b", "    a\n      b", "not in a"),
        ("7\ta\n8\tb\n", "2\t8\tb", "8\tc", "without them"),
    ],
)
def test_a_doubtful_near_miss_is_refused(text, old, new, says):
    with pytest.raises(ToolError) as refusal:
        replaced(text, old, new, everywhere=True)
    assert says in str(refusal.value)


pieces = st.lists(st.sampled_from([*"ab'’\"“-— \t\n\u200b.…", "  ", "1\t"]), max_size=12).map(
    "".join
)


@given(pieces, pieces, st.booleans())
def test_a_near_miss_changes_nothing_beyond_its_lines(middle, new, is_indented):
    old = f"<{middle}>".translate(str.maketrans("’“—\t", "'\"- "))
    try:
        edited = replaced(f"before’ \n{'  ' * is_indented}<{middle}>\n\tafter", old, new)
    except ToolError as error:
        assert "not in a" in str(error)
    else:
        assert edited.startswith("before’ \n") and edited.endswith("\n\tafter")
        assert [c for c in edited[6:-5] if c in "ab<>"] == [c for c in new if c in "ab<>"]


async def test_a_miss_shows_the_closest_lines_but_no_key(use, repo):
    repo.write({"a.py": f"import os\n\n{CALC}token = '{'x' * 270}{KEY}'\n"})
    old = "def add(a, b):\n    return a * b"
    text = (await use("edit", path="a.py", old_text=old, new_text="x")).text
    assert text.endswith(" 3\tdef add(a, b):\n-\t    return a * b\n+4\t    return a - b")
    text = (await use("edit", path="a.py", old_text=f"token = '{'x' * 250}'", new_text="x")).text
    assert "+5\ttoken" in text and KEY[:8] not in text


async def test_what_was_cut_is_never_written_back(use, repo):
    long = "".join(f"v{n};" for n in range(4000))[:20_000]
    content = f"{long}\nshort\nlast\n"
    repo.write({"a.js": content})
    shown = (await use("read", path="a.js")).text
    cut = without_numbers(shown).split("\n")[0]
    page = (await use("read", path="a.js", offset=2, limit=1)).text
    for tool, arguments in [
        ("write", {"content": shown}),
        ("write", {"content": f"{cut}\nchanged\n"}),
        ("write", {"content": f"{cut.replace('…', '...')}\r\nchanged\r\n"}),
        ("write", {"content": f"{long[:2000]}\nchanged\n"}),
        ("write", {"content": without_numbers(page)}),
        ("write", {"content": "a\n[… 90 bytes omitted …]\nb\n"}),
        ("write", {"content": DROPPED}),
        ("write", {"content": "// ... existing code ...\nchanged\n"}),
        ("write", {"content": "changed\n// The rest of the file is unchanged\n"}),
        ("edit", {"old_text": cut, "new_text": "x"}),
        ("edit", {"old_text": "short", "new_text": cut}),
    ]:
        outcome = await use(tool, path="a.js", **arguments)
        assert not outcome.ok and ("Use edit" in outcome.text or "short old_text" in outcome.text)
        assert repo.read("a.js") == content
    assert not (await use("write", path="copy.js", content=cut)).ok
    assert (await use("read", path="a.js", limit=1)).text.startswith(f"1\t{long}\n")
    assert "v3000;v3001;" in (await use("grep", pattern="v3000;")).text
    assert (await use("write", path="a.js", content=f"{long}\nMARK = '[… line cut]'\n")).ok


async def test_line_numbers_are_not_written_but_a_tables_are(use, repo):
    shown = (await use("read", path="calc.py")).text
    assert "line number" in (await use("write", path="copy.py", content=shown)).text
    assert not (repo.path / "copy.py").exists()
    done = await use("write", path="calc.py", content=shown.replace("-", "+") + "\n")
    assert "left out" in done.text and repo.read("calc.py") == CALC.replace("-", "+")
    for content in ("1\ta\n2\tb\n", "1\ta\n2\tc\n"):
        await use("write", path="a.tsv", content=content)
        assert repo.read("a.tsv") == content


async def test_grep_gives_context_or_only_names_in_any_case(use, repo):
    repo.write({"a.txt": "1\nHit\n3\n4\n5\nhit\r\n", "b-2-c.txt": "hit\nhit\n"})
    for arguments, expected in [
        ({"pattern": "Hit", "context": 1}, "a.txt-1-1\na.txt:2:Hit\na.txt-3-3"),
        (
            {"pattern": "HIT", "context": 1, "ignore_case": True, "glob": "a.*"},
            "a.txt-1-1\na.txt:2:Hit\na.txt-3-3\n--\na.txt-5-5\na.txt:6:hit",
        ),
        ({"pattern": "hit", "files_only": True, "context": 2}, "a.txt\nb-2-c.txt"),
        ({"pattern": "HIT", "files_only": True}, "No matches."),
    ]:
        assert (await use("grep", **arguments)).text == expected
