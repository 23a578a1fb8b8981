import json

from council_tui.core.domain.config import Routing
from council_tui.core.domain.requests import JobRequest
from council_tui.core.jobs.state_file import StateFile
from council_tui.core.staffing.choose_models import plan_team
from council_tui.core.staffing.scoring import Criteria

PLAN = plan_team(JobRequest(task="A private task"), [], lambda role: Criteria(role, Routing()))


def test_a_plan_is_recorded_without_its_task(tmp_path):
    state = StateFile(tmp_path / "state.json")
    state.add_plan(PLAN)
    assert [(plan.id, plan.task_class) for plan in state.plans()] == [(PLAN.id, "tiny")]
    assert "private" not in state.path.read_text()


def test_a_large_history_is_read_and_kept_and_bad_entries_are_skipped(tmp_path):
    state = StateFile(tmp_path / "state.json")
    history = {
        "executions": [{"id": "exec_old", "role": "scout", "status": "success"}, {"id": 1}, None],
        "results": [{"summary": "x" * 4000}] * 300,
    }
    state.path.write_text(json.dumps(history | {"plans": [{"id": n} for n in range(200)]}))
    state.add_plan(PLAN)
    saved = json.loads(state.path.read_text())
    assert [execution.id for execution in state.executions()] == ["exec_old"]
    assert {name: saved[name] for name in history} == history
    assert [plan["id"] for plan in saved["plans"]] == [*range(1, 200), PLAN.id]
