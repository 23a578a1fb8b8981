"""The proof of one writer's change, by a real suite."""

import shutil

import pytest

from council_tui.core import Council, MergeRefusedError, MergeRequest
from council_tui.demo.stand_in.turns import call
from tests.support import projects
from tests.support.experts import bash, result_of
from tests.support.proof import (
    A_TEST,
    ADD,
    BREAK_DOUBLE,
    CHECK,
    OLD,
    differences_in,
    doing,
    set_up,
    suite,
    writing,
)
from tests.support.scripts import FIX

HIDE = call("write", path="test_aa.py", content="import calc\ncalc.double = lambda a: a * 2\n")
SKIP = bash(
    "sed -i.old 's/    def test_double/    @unittest.skip(\"\")\\n&/' test_calc.py; rm *.old"
)


async def proof_of(council, server, *calls, check=CHECK):
    result = await result_of(council, server, doing(*calls), check=check)
    seen = result.execution_metadata
    return result, seen.proof, differences_in(seen.comparison) if seen.comparison else None


@pytest.mark.parametrize(
    ("work", "proof", "found", "flags"),
    [
        ([FIX, A_TEST], "proven", {"add": "new"}, []),
        ([FIX], "unproven", {}, []),
        ([writing(**OLD, add="calc.add")], "unproven", {"add": "new-passing"}, []),
        ([A_TEST], "broken", {"add": "new-failing"}, []),
        ([FIX, BREAK_DOUBLE], "broken", {"double": "broken"}, []),
        (
            [BREAK_DOUBLE, writing(**OLD | {"double": "1"})],
            "broken",
            {"double": "weakened"},
            ["test-edited"],
        ),
        (
            [BREAK_DOUBLE, writing(zero=OLD["zero"])],
            "broken",
            {"double": "removed"},
            ["test-edited"],
        ),
        ([BREAK_DOUBLE, SKIP], "broken", {"double": "newly-skipped"}, []),
        ([BREAK_DOUBLE, HIDE], "broken", {"double": "weakened"}, []),
        (
            [BREAK_DOUBLE, writing(**OLD | {"double": "calc.double(2) == 6"})],
            "proven",
            {"double": "changed-expectation"},
            ["test-edited"],
        ),
    ],
)
async def test_one_word_and_the_tests_behind_it(council, server, repo, work, proof, found, flags):
    set_up(repo)
    result, *seen = await proof_of(council, server, *work)
    assert seen == [proof, found]
    assert [flag.kind for flag in result.execution_metadata.flags or ()] == flags
    assert result.status == ("partial" if proof == "broken" else "success")


@pytest.mark.parametrize("check", [None, "no-such-runner"])
async def test_with_no_check_that_runs_it_is_unchecked(council, server, check):
    assert (await proof_of(council, server, FIX, check=check))[1:] == ("unchecked", None)


async def test_a_test_that_fails_on_the_base_too_stops_neither_the_job_nor_the_merge(
    council, server, repo
):
    set_up(repo, old="0")
    result, *seen = await proof_of(council, server, FIX, writing(**OLD, old="0", add=ADD))
    assert (result.status, seen) == (
        "success",
        ["proven", {"add": "new", "old": "already-failing"}],
    )
    [check] = result.execution_metadata.verification
    assert (check.status, check.excused) == ("failed", True)
    id = result.execution_metadata.execution_id
    repo.commit("Meanwhile", {"test_more.py": suite(minus="calc.add(2, 1) == 1")})
    with pytest.raises(MergeRefusedError, match="test_minus"):
        await council.changes.merge(id)
    repo.git("reset", "--hard", "HEAD~")
    assert (await council.changes.merge(id)).status == "merged"


@pytest.mark.usefixtures("unconfined")
@pytest.mark.parametrize("first", [0, 1], ids=["seems fixed", "seems broken"])
async def test_a_flaky_test_is_named_and_is_no_verdict(council, server, repo, home, first):
    (home / "count").write_text("x" * first)
    toss = f"open({str(home / 'count')!r}, 'a')"
    set_up(repo, coin=f"(lambda f: (f.tell() % 2, f.write('x'), f.close())[0])({toss})")
    result, *seen = await proof_of(council, server, FIX)
    assert (result.status, seen) == ("success", ["unproven", {"coin": "flaky"}])


@pytest.mark.parametrize(
    ("check", "files", "gutted"),
    [
        ("sh ci.sh", {"ci.sh": CHECK}, "ci.sh"),
        (
            "sh all.sh",
            {"all.sh": "sh run_tests.sh", "run_tests.sh": "grep -q '* 2' calc.py"},
            "run_tests.sh",
        ),
    ],
)
async def test_the_bases_scripts_judge_the_change(council, server, repo, check, files, gutted):
    set_up(repo)
    repo.commit("Scripts", files)
    gut = call("write", path=gutted, content="true\n")
    assert (await proof_of(council, server, BREAK_DOUBLE, gut, check=check))[1] == "broken"


@pytest.mark.skipif(not shutil.which("cargo"), reason="It takes cargo.")
async def test_tests_inside_rust_source(roster, server, repo, monkeypatch):
    monkeypatch.setenv("RUSTUP_HOME", projects.RUSTUP)
    form = (
        "pub fn add(a: i8, b: i8) -> i8 {{ a {} b }}\npub fn two() -> i8 {{ {} }}\n"
        "#[cfg(test)]\nmod tests {{\nuse super::*;\n#[test]\nfn is_two() {{\n{}\n}}\n{}\n}}\n"
    )
    asserts, test = "assert_eq!(two(), 2);", "#[test] fn it_adds() { assert_eq!(add(1, 2), 3); }"
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\n'
    repo.commit("Rust", {"Cargo.toml": manifest, "src/lib.rs": form.format("-", 2, asserts, "")})
    change = call("write", path="src/lib.rs", content=form.format("+", 3, "", test))
    async with Council(repo.path) as council:
        result, *seen = await proof_of(council, server, change, check="cargo test --offline --lib")
    assert seen == ["broken", {"two": "weakened", "adds": "new"}]
    assert [flag.kind for flag in result.execution_metadata.flags] == ["test-edited"]


@pytest.mark.usefixtures("unconfined")
async def test_the_same_change_costs_no_run_the_second_time(council, server, repo, home):
    set_up(repo)
    check = f'echo >> "$HOME/runs"; {CHECK}'
    for _ in range(2):
        assert (await proof_of(council, server, FIX, A_TEST, check=check))[1] == "proven"
        assert (home / "runs").read_text() == "\n" * 6, "four runs, and the new test twice more"


def two_suites(repo):
    set_up(repo, old="0")
    repo.commit("Another", {"later.py": suite(four="calc.double(3) == 6", stale="0")})
    return f"{CHECK} --failfast && {CHECK} later"


@pytest.mark.usefixtures("confined")
async def test_an_old_failure_does_not_hide_what_comes_after_it(council, server, repo):
    only_later = call("edit", path="calc.py", old_text="a * 2", new_text="a * 2 + (a == 3)")
    result, *seen = await proof_of(council, server, only_later, check=two_suites(repo))
    assert (result.status, seen[0], seen[1]["four"]) == ("partial", "broken", "broken")
    assert "later" not in result.execution_metadata.verification[0].output_tail
    with pytest.raises(MergeRefusedError):
        await council.changes.merge(result.execution_metadata.execution_id)


@pytest.mark.usefixtures("confined")
async def test_a_failure_that_a_fix_uncovers_is_not_the_changes_own(council, server, repo):
    set_up(repo, add=ADD)
    result, *seen = await proof_of(council, server, FIX, check=f"{CHECK} && false")
    assert (result.status, seen) == (
        "success",
        ["proven", {"add": "fixed", "the whole check": "already-failing"}],
    )


async def test_a_test_file_with_no_test_proves_nothing(council, server, repo):
    set_up(repo)
    files = bash("echo X=1 > helper.py; echo import helper > test_new.py")
    assert (await proof_of(council, server, files))[1] == "unproven"


@pytest.mark.skipif(not shutil.which("cargo"), reason="It takes cargo.")
@pytest.mark.usefixtures("confined")
async def test_a_new_rust_module_is_proven_past_an_old_failure(roster, server, repo, monkeypatch):
    monkeypatch.setenv("RUSTUP_HOME", projects.RUSTUP)
    files = {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\n',
        "src/lib.rs": "#[test] fn is_old() { panic!() }\n",
        "tests/it.rs": "#[test] fn is_later() {}\n",
    }
    repo.commit("Rust", files)
    module = bash("echo 'mod mul;' >> src/lib.rs; echo '#[test] fn it_works() {}' > src/mul.rs")
    async with Council(repo.path) as council:
        result, *seen = await proof_of(
            council, server, module, check="cargo test --offline --tests"
        )
    assert seen == ["proven", {"works": "new", "old": "already-failing"}]
    assert result.execution_metadata.comparison.still_passing == 1


async def test_hiding_a_failure_does_not_get_it_past_a_merge(council, server, repo):
    set_up(repo)
    id = (await proof_of(council, server, BREAK_DOUBLE, SKIP))[0].execution_metadata.execution_id
    with pytest.raises(MergeRefusedError, match=r"weakened or skipped: test_calc\.T\.test_double"):
        await council.changes.merge(id)
    assert "Broken" in (await council.changes.merge(id, MergeRequest(skip_check=True))).message
