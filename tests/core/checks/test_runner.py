import json

import pytest

from council_tui.core import LeftOut, MergeRequest
from council_tui.demo.stand_in.turns import call
from tests.support.awkward import is_running
from tests.support.change_states import refusal, state_of, worktree_count
from tests.support.experts import HANG, bash, change_by, hanging_pid, result_of, start
from tests.support.scripts import FIX, finish


async def test_the_check_outranks_the_experts_word(council, server, repo):
    claim = finish("All pass.", tests=[{"command": "pytest", "status": "passed", "exitCode": 0}])
    result = await result_of(council, server, FIX, claim, check="echo 1 failed; exit 3")
    metadata = result.execution_metadata
    assert (result.status, metadata.failure_type) == ("partial", "test_failure")
    [seen] = metadata.verification
    assert (seen.status, seen.exit_code, seen.output_tail) == ("failed", 3, "1 failed")

    id = metadata.execution_id
    await refusal(repo, council.changes.merge(id), "check", "1 failed")
    assert (await council.changes.merge(id, MergeRequest(skip_check=True))).status == "merged"


@pytest.mark.usefixtures("unconfined")
async def test_what_the_check_leaves_is_not_part_of_the_change(council, server, home):
    check = 'echo x > report.xml; echo x >> README.md; echo ran >> "$HOME/runs"'
    id = await change_by(council, server, FIX, check=check)
    assert (await council.changes.sync(id)).change.current_check.status == "passed"
    assert (await council.changes.merge(id)).files == ["calc.py"]
    assert (home / "runs").read_text() == "ran\n" * 2, "on the change and its base, and not again"


async def test_a_rehearsal_checks_the_combined_tree(council, server, repo):
    check = "! { test -f theirs && test -f mine; }"
    id = await change_by(council, server, FIX, bash("touch theirs"), check=check)
    assert (await council.changes.rehearse(id)).check.status == "passed"
    repo.commit("Meanwhile", {"mine": ""})
    before = state_of(repo)

    rehearsal = await council.changes.rehearse(id)

    assert (rehearsal.files, rehearsal.check.status) == (["calc.py", "theirs"], "failed")
    assert (state_of(repo), worktree_count(repo)) == (before, 2)
    await refusal(repo, council.changes.merge(id), "check")
    without = await council.changes.rehearse(id, LeftOut(files={"theirs"}))
    assert without.check.status == "passed"


async def test_an_edit_by_hand_outdates_the_check(council, server, repo):
    id = await change_by(council, server, FIX, check="grep -q 'a + b' calc.py")
    (await council.changes.worktree(id) / "calc.py").write_text("broken\n")
    assert (await council.changes.sync(id)).change.current_check is None
    await refusal(repo, council.changes.merge(id), "check")


async def test_the_configured_check_is_run_without_a_shell(council, server):
    settings = {
        "security": {"workspaceProvisioning": {"verifyCommand": ["no-such-tool", "; true"]}}
    }
    (council.data_directory / "council-config.json").write_text(json.dumps(settings))
    result = await result_of(council, server, FIX, finish())
    assert result.status == "partial"
    assert "no-such-tool could not be started" in result.execution_metadata.verification[0].summary


async def test_a_writer_that_gave_up_is_not_checked(council, server):
    stop = call("report_and_stop", reason="Stuck", recommendedNextAction="Ask", risks=["No spec"])
    for ending in (stop, finish(status="failed")):
        result = await result_of(council, server, FIX, ending, check="true")
        assert (result.execution_metadata.verification, result.files_changed) == (None, ["calc.py"])


async def test_an_abort_during_the_check_keeps_the_work_and_the_summary(council, server):
    check = f"grep -q 'a + b' calc.py || exit; touch junk; {HANG}"
    handle = await start(council, server, FIX, finish("Swapped it."), check=check)
    pid = await hanging_pid()
    assert (await council.runs.steer(handle.id, "Hello")).status == "already-finished"
    await council.runs.abort(handle.id)
    result = await handle
    assert (result.status, is_running(pid)) == ("aborted", False)
    assert "Swapped it." in result.summary
    assert (await council.changes.sync(handle.id)).change.files == ["calc.py"]


async def test_it_gets_no_variable_that_changes_how_programs_behave(council, server):
    check = 'test -z "$NO_COLOR$PAGER$PYTHONDONTWRITEBYTECODE"'
    assert (await result_of(council, server, FIX, finish(), check=check)).status == "success"
