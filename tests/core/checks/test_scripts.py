"""Finding the files that a check runs, so that an edit of one is flagged."""

import posixpath
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Council
from council_tui.core.checks.scripts import scripts_among
from tests.support.experts import bash, change_by

FILES = [
    *("ci.sh", "t", "scripts/ci.sh", "sub/ci.sh", "my scripts/c;i.sh", "env.sh"),
    *("run.py", "calc.py", "tools/ci/__main__.py", "setup.js", "run.js"),
    *("Makefile", "sub/Makefile", "rules.mk", "justfile"),
]
MAKEFILES = ["Makefile", "sub/Makefile"]
EVERY_CI = ["ci.sh", "scripts/ci.sh", "sub/ci.sh"]


def scripts(command, folder=".", files=FILES):
    return sorted(scripts_among(files, command, folder, files.__contains__))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("./t -v", ["t"]),
        ("scripts/ci.sh", ["scripts/ci.sh"]),
        ("cd . && bash scripts/ci.sh", ["scripts/ci.sh"]),
        ("bash -e ci.sh", ["ci.sh"]),
        ("/bin/bash -eo pipefail ci.sh calc.py", ["ci.sh"]),
        ("CI=1 A='b c' ./ci.sh", ["ci.sh"]),
        ("python -u run.py calc.py", ["run.py"]),
        (".venv/bin/python3.12 -W ignore::a.B run.py", ["run.py"]),
        ("python -m tools.ci calc.py", ["tools/ci/__main__.py"]),
        ("python -m coverage run -p run.py", ["run.py"]),
        ("node -r ./setup.js run.js", ["run.js", "setup.js"]),
        ("env -u HOME timeout -k 5 10m uv run --extra dev python run.py", ["run.py"]),
        ("cd sub && ./ci.sh", ["sub/ci.sh"]),
        ("(cd sub; ./ci.sh) && ./t", ["sub/ci.sh", "t"]),
        ("cd -- sub\nsh ../ci.sh", ["ci.sh"]),
        ("sh 'my scripts/c;i.sh'", ["my scripts/c;i.sh"]),
        ("my\\ scripts/c\\;i.sh", ["my scripts/c;i.sh"]),
        ("bash -lc 'cd sub && ./ci.sh' && ./t", ["sub/ci.sh", "t"]),
        (". ./env.sh; if ! ./t; then sh ci.sh; fi", ["ci.sh", "env.sh", "t"]),
        ("2>calc.py sh <ci.sh | tee run.py", ["ci.sh"]),
        ("sh scripts/*.sh", ["scripts/ci.sh"]),
        ('"$PYTHON" run.py', ["run.py"]),
        ('"$ROOT/scripts/ci.sh"', ["scripts/ci.sh"]),
        ('cd "$(git rev-parse --show-toplevel)" && ./ci.sh', EVERY_CI),
        ("make test", MAKEFILES),
        ("make -C sub -f ../rules.mk", ["Makefile", "rules.mk", "sub/Makefile"]),
        ("just test", ["justfile"]),
        ("grep a calc.py", []),
        ("timeout 5 grep -q python calc.py", []),
        ("python -m pytest calc.py", []),
        ("python -c 'import calc' calc.py", []),
        ("echo 'a; ./ci.sh' make # ; ./t", []),
        ('for t in *.sh; do sh "$t"; done', []),
    ],
)
def test_it_finds_what_is_run_and_not_what_is_only_read(command, expected):
    assert scripts(command) == expected


def test_paths_count_from_the_checks_folder():
    assert scripts("./ci.sh && ../t", "sub") == ["sub/ci.sh", "t"]


names = st.text("abc é;&|()<>#'\"\\[*", min_size=1, max_size=5)
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
RUNNERS = ["", "sh ", "bash -e -o pipefail ", "python3 -u ", "CI=1 ", "env A=b timeout 9 node "]
FORMS = ["{}", "true && {} || exit 1", "(cd x; true); {} >log 2>&1", "if {}; then :; fi"]


@given(paths, paths, paths, st.sampled_from(RUNNERS), st.sampled_from(FORMS), st.integers(0, 2))
def test_a_script_is_found_however_it_is_named_and_called(start, folder, name, runner, form, depth):
    script, data = f"{start}/{folder}/{name}.sh", f"{start}/{folder}/data.txt"
    call = f"{runner}{shlex.quote(f'./{name}.sh')} data.txt"
    command = form.format(f"cd {shlex.quote(folder)} && {call}")
    for _ in range(depth):
        command = shlex.join(["sh", "-c", command])
    namesake = posixpath.join("other", f"{name}.sh")
    assert scripts(command, start, [script, data, namesake]) == [script]


@given(st.lists(st.sampled_from([*"()'\"\\$`<>;#\n ", "sh ", "-c ", "cd ", "env ", "-m ", "./t"])))
def test_any_text_is_read_without_an_error(parts):
    assert set(scripts("".join(parts))) <= {"t"}


@pytest.mark.parametrize(
    ("folder", "check", "path"),
    [
        (".", "scripts/ci.sh", "scripts/ci.sh"),
        (".", "bash -e ci.sh", "ci.sh"),
        (".", "CI=1 ./ci.sh", "ci.sh"),
        (".", "python3 -u run.py", "run.py"),
        ("scripts", "sh ./ci.sh", "scripts/ci.sh"),
    ],
)
async def test_only_the_script_that_the_check_runs_is_flagged(
    repo, roster, server, folder, check, path
):
    files = ["ci.sh", "scripts/ci.sh", "run.py"]
    repo.commit("Scripts", dict.fromkeys(files, "exit(1)\n"))
    edit = bash(f'cd "$(git rev-parse --show-toplevel)"; : | tee {" ".join(files)}')
    async with Council(repo.path / folder) as council:
        change = council.runs.get(await change_by(council, server, edit, check=check)).change
    assert [(flag.kind, flag.path) for flag in change.flags] == [("test-config", path)]
