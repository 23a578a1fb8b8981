import json
import shutil

import pytest

from council_tui.core.domain.errors import CouncilError, NotFoundError
from council_tui.core.domain.reports import Report
from tests.support.waiting import until


def end(store, run):
    owned = store.runs.claim(run)
    run.conclude(Report("success", "Done."))
    owned.release()
    return store.runs.folder / run.id / "run.json"


def test_a_run_is_live_while_its_process_is_and_interrupted_after(store, run, other_process):
    assert store.runs.get(run.id) == run
    other_process.kill()
    other_process.wait()
    found = store.runs.get(run.id)
    assert (found.status, found.interrupted) == ("failed", True)
    assert found.result.execution_metadata.failure_type == "provider_error"
    assert store.runs.get(run.id).finished_at == found.finished_at


async def test_the_owners_process_sees_its_progress_and_cannot_amend_it(store, run):
    owned = store.runs.claim(run)
    run.tool_calls = 3
    owned.save_soon()
    await until(lambda: store.runs.get(run.id).tool_calls == 3)
    with pytest.raises(CouncilError, match="still running"), store.runs.amending(run.id):
        pass
    owned.release()


def test_an_amendment_keeps_unknown_keys_and_an_abandoned_one_changes_nothing(store, run):
    path = end(store, run)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"later": {"a": 1}}))
    with pytest.raises(KeyError), store.runs.amending(run.id) as work:
        work.task = "Lost"
        raise KeyError
    with store.runs.amending(run.id) as work:
        work.followed_by = "exec_2"
    saved = json.loads(path.read_bytes())
    assert [saved[key] for key in ("task", "followedBy", "later")] == [run.task, "exec_2", {"a": 1}]
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("work_id", ["exec_2", "../runs/exec_1", "", "a\0b"])
def test_an_unknown_id_says_where_to_look(store, run, work_id):
    end(store, run)
    with pytest.raises(NotFoundError, match="council status"):
        store.runs.get(work_id)


@pytest.mark.parametrize("damage", ["cut", "newer", "unreadable"])
def test_a_damaged_document_is_explained_and_hides_no_other(store, run, damage):
    end(store, run.model_copy(update={"id": "exec_2"}))
    path = end(store, run)
    if damage == "unreadable":
        path.unlink()
        path.mkdir()
    else:
        text = path.read_bytes()
        path.write_bytes(text[:40] if damage == "cut" else text.replace(b'n": 1', b'n": 2'))
    assert [each.id for each in store.runs.all()] == ["exec_2"]
    with pytest.raises(CouncilError, match=r"run\.json"):
        store.runs.get(run.id)


def test_a_copy_of_a_live_runs_folder_does_not_end_it(store, run):
    owned = store.runs.claim(run)
    shutil.copytree(store.runs.folder / run.id, store.runs.folder / "backup")
    assert store.runs.all() == [run]
    owned.release()


def test_a_folder_name_that_is_not_utf8_does_not_stop_a_run_being_saved(store, run):
    run.workspace = "caf\udce9"
    end(store, run)
    assert store.runs.get(run.id).status == "success"


def test_an_unusable_data_directory_is_explained(store, run):
    store.paths.data.touch()
    assert store.runs.all() == []
    with pytest.raises(CouncilError, match="EXPERT_COUNCIL_DATA_DIR"):
        store.runs.claim(run)
