import hashlib
import sys

import pytest

from council_tui.core.domain.errors import ConfigError, WorkspaceError
from council_tui.core.store.paths import locate


def test_a_subfolder_and_a_symlink_share_their_repositorys_folder(repo, tmp_path):
    (repo.path / "src").mkdir()
    (tmp_path / "link").symlink_to(repo.path / "src")
    paths, top = locate({}, tmp_path / "link"), repo.path.resolve()
    assert (paths.cwd, paths.top) == (top / "src", top)
    assert (
        paths.workspace_data
        == paths.data / "workspaces" / hashlib.sha256(bytes(top)).hexdigest()[:20]
    )


@pytest.mark.skipif(sys.platform != "linux", reason="Each system has its own default.")
def test_the_default_data_directory(home, monkeypatch):
    assert locate({}).data == home / ".local/state/expert-council"
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    assert locate({}).config == home / "state/expert-council/council-config.json"


def test_arguments_beat_variables_and_relative_paths_start_at_the_workspace(tmp_path, home):
    given = {"WORKSPACE": str(tmp_path), "CONFIG": "a.json", "STATE": "b.json", "DATA_DIR": "~/d"}
    variables = {f"EXPERT_COUNCIL_{name}": value for name, value in given.items()}
    paths = locate(variables | {"EXPERT_COUNCIL_COMPOSITIONS": " "}, state="c.json")
    assert (paths.config, paths.state) == (tmp_path / "a.json", tmp_path / "c.json")
    assert paths.compositions == home / "d" / "council-compositions.json"


def test_a_workspace_that_cannot_be_opened_is_explained(tmp_path, monkeypatch):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    (deleted := tmp_path / "deleted").mkdir()
    monkeypatch.chdir(deleted)
    deleted.rmdir()
    for cwd in (tmp_path / "absent", tmp_path / "loop", tmp_path / ("x" * 300), None):
        with pytest.raises(WorkspaceError, match="--cwd"):
            locate({}, cwd)


def test_a_tilde_with_its_slash_forgotten_is_explained():
    with pytest.raises(ConfigError, match="~council-data"):
        locate({"EXPERT_COUNCIL_DATA_DIR": "~council-data"})
