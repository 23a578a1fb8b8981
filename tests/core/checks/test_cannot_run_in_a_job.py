import json
import sys

import pytest

from council_tui.core import JobRequest, MergeRequest
from council_tui.demo.stand_in.turns import call
from tests.support.change_states import refusal
from tests.support.experts import Gate, bash, result_of
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.settings import rows
from tests.support.waiting import until

PYTEST = f"{sys.executable} -m pytest -q --disable-plugin-autoload -p no:cacheprovider"
TEST = "from calc import add\ndef test_add(): assert add(1, 2) == 3\n"


@pytest.mark.parametrize(
    ("files", "check", "cause"),
    [
        ({}, "no-such-runner", "no-such-runner"),
        ({"test_a.py": "import absent_package\n"}, PYTEST, "absent_package"),
        ({"tests/helper.py": ""}, PYTEST, "no tests"),
    ],
)
async def test_it_is_said_before_the_writer_ends_and_counts_against_no_model(
    council, server, repo, files, check, cause
):
    repo.commit("Tests", files | {"more": ""})
    gate = Gate(finish())
    server.script = by_role(in_order(FIX, gate))
    handle = await council.run(JobRequest(task="Fix add", check=check, ladder=2))
    [early] = await until(lambda: council.runs.job(handle.id).warnings)
    gate.open()
    job = await handle

    assert "The tests cannot run here" in early and cause in early.lower()
    assert (job.status, len(job.candidates), job.warnings.count(early)) == ("partial", 1, 1)
    seen = job.executions[0].execution_metadata
    assert (seen.check_effect, seen.verification[0].status) == (None, "not-run")
    assert seen.failure_type != "test_failure" and rows("telemetry.jsonl")[0]["checkCannotRun"]
    assert not any(each.samples for each in (await council.runs.status("full")).telemetry)
    await refusal(repo, council.changes.merge(job.id), "check", "cannot run here")
    await council.changes.merge(job.id, MergeRequest(skip_check=True))


@pytest.mark.parametrize("harm", ["echo import absent_package >> calc.py", "rm test_add.py"])
async def test_a_change_that_stops_the_tests_from_starting_has_failed(council, server, repo, harm):
    repo.commit("Tests", {"test_add.py": TEST.replace("3", "-1")})
    result = await result_of(council, server, bash(harm), finish(), check=PYTEST)
    seen = result.execution_metadata
    assert (seen.failure_type, seen.check_effect) == ("test_failure", "broke")


async def test_a_change_that_lets_them_start_has_fixed_them(council, server, repo):
    repo.commit("Tests", {"test_new.py": "import newcomer\ndef test_new(): pass\n"})
    gate = Gate(finish())
    server.script = by_role(in_order(call("write", path="newcomer.py", content=""), gate))
    handle = await council.run(JobRequest(task="Add it", check=PYTEST))
    await until(lambda: council.runs.job(handle.id).warnings)
    gate.open()
    job = await handle
    seen = job.executions[0].execution_metadata
    assert (job.status, job.warnings, seen.check_effect) == ("success", None, "fixed")
    assert (seen.verification[0].tests_run, seen.verification[0].failed_count) == (1, 0)


async def test_the_base_is_checked_while_the_first_seat_works(council, server, repo):
    repo.commit("Tests", {"test_add.py": TEST})
    gate = Gate(finish())
    server.script = gate
    handle = await council.run(JobRequest(task="Fix add", check=PYTEST))
    [kept] = await until(lambda: list(council.data_directory.glob("*/*/baselines/*.json")))
    gate.open()
    await handle
    assert json.loads(kept.read_text())["steps"][0]["failedCount"] == 1


async def test_no_other_model_is_advised(council, server):
    result = await result_of(council, server, FIX, finish(), check="no-such-runner")
    assert await council.routing.advice_on(result.execution_metadata.execution_id) is None
