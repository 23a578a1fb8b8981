from contextlib import suppress

import pytest
import typer

from council_tui.cli import program
from tests.support.settings import edit_members


@pytest.fixture
def offered(repo, roster, monkeypatch, capsys):
    """Call it with a line as the shell splits it. In process, since a start is slow."""
    monkeypatch.chdir(repo.path)

    def offered(line, shell="bash"):
        fresh = typer.Typer(add_completion=False, rich_markup_mode=None)
        fresh.registered_callback = program.app.registered_callback
        monkeypatch.setattr(program, "app", fresh)
        monkeypatch.setenv("_COUNCIL_COMPLETE", f"complete_{shell}")
        monkeypatch.setenv("_TYPER_COMPLETE_ARGS", f"council {line}")
        monkeypatch.setenv("COMP_WORDS", f"council {line}")
        monkeypatch.setenv("COMP_CWORD", str(line.count(" ") + 1))
        with suppress(SystemExit):
            program.run([], "council")
        out, err = capsys.readouterr()
        assert err == ""
        return out.strip()

    return offered


def test_flags_choices_and_the_roster_complete(offered, roster):
    assert offered("doctor --e") == "--endpoints"
    assert offered("status --view = s") == "summary"
    assert offered("delegate sc") == "scout"
    assert offered("ask --models small,") == "small,large"
    edit_members(roster, model="qwen:7b")
    assert offered("calibrate o") == "open/qwen:7b"
    assert offered("calibrate open/qwen :") == "7b"
    roster.write_text("{")
    assert offered("calibrate ") == ""


def test_borrowed_paths_complete_by_whether_they_are_on(offered, repo, staging):
    repo.commit("Ignore", {".gitignore": "*.so\n"})
    repo.write({"fast.so": "", "slow.so": "", "$(date).so": ""})
    staging.borrowing.switch("slow.so", False)
    assert offered("works") == "workspace"
    assert offered("workspace --no-borrow ") == "fast.so"
    assert offered("workspace --borrow ") == "slow.so"


def test_ids_suit_the_command_and_a_title_is_never_code(offered, staging, home):
    staging.begin(staging.run("exec_live"))
    writer = staging.run("exec_done", "debugger", task='Fix [/a] \\"$(date)`', job_id="job_1")
    staging.change(writer, {"calc.py": "fixed\n"})
    staging.end(writer)
    assert offered("steer ") == "exec_live"
    assert offered("merge ").split() == ["exec_done", "job_1"]
    assert offered("undo ") == offered(f"merge --cwd {home} ") == ""
    assert offered("merge e", "zsh") == """_arguments '*: :(("exec_done":"Fix /a date"))'"""
