"""Examining git, the sandbox and the folders that Council writes to. All of it blocks."""

import os
import shutil
import subprocess
from pathlib import Path

from council_tui.core.doctor.diagnosis import Findings, Health, sentence
from council_tui.core.domain.config import Security
from council_tui.core.domain.sandbox_grants import SandboxState
from council_tui.core.domain.text import one_line
from council_tui.core.store import platform
from council_tui.core.store.environment import find_program
from council_tui.core.store.paths import Paths
from council_tui.core.workspace.git.checkout import (
    OLDEST_GIT,
    git_version,
    inspect_checkout,
    unfinished_operation,
)
from council_tui.core.workspace.git.command import Git

_GET_GIT = "Install git 2.38 or later, and put it first on PATH."
_MEND_GIT = "Run `git status` there, and correct what it reports."
_INTRODUCE = (
    "Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`."
)
_LITTLE_ROOM_MIB = 50


def examine_git(findings: Findings, git: Git, security: Security) -> None:
    # Experts that only read, or that write in place, can do without a repository.
    strategy = security.workspace_strategy
    in_place = security.allow_in_place_mutations and strategy != "git-worktree"
    lack: Health = "advice" if in_place or strategy == "read-only" else "broken"
    is_usable = False
    with findings.examining("version", _GET_GIT):
        is_usable = _version(findings, git, lack)
    with findings.examining("repository", _MEND_GIT):
        if not (git.cwd / ".git").exists():
            fix = "Run `git init` and make a first commit, or name your project with --cwd."
            findings.note(lack, "repository", f"{git.cwd} is not a git repository.", fix)
        elif is_usable:
            _repository(findings, git, lack)
        else:
            findings.note("skipped", "repository", "Not checked.", "Mend git first.")
    with findings.examining("identity", _MEND_GIT):
        if is_usable:
            _identity(findings, git, lack)
        else:
            findings.note("skipped", "identity", "Not checked.", "Mend git first.")


def _version(findings: Findings, git: Git, lack: Health) -> bool:
    if (program := find_program("git", git.environ)) is None:
        findings.note(lack, "version", "git is not on PATH.", _GET_GIT)
        return False
    # Not through GitPython, which cannot even be imported if this command fails.
    ended = subprocess.run(
        [program, "version"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=git.guard.without_keys(git.environ),
        timeout=20,
    )
    banner = one_line(ended.stdout, 100)
    if ended.returncode:
        said = one_line(git.guard.redact(ended.stderr), 500) or f"exit code {ended.returncode}"
        fix = "Run `git version`, and correct what it reports, or install git again."
        findings.note(lack, "version", f"{program} fails: {said}", fix)
    elif git_version(banner) < OLDEST_GIT:
        findings.note(lack, "version", f"{program} is too old for merges: {banner}.", _GET_GIT)
    else:
        findings.ok("version", banner)
        return True
    return False


def _repository(findings: Findings, git: Git, lack: Health) -> None:
    checkout = inspect_checkout(git)
    if checkout.branch and not checkout.head:
        fix = 'Run `git add --all && git commit -m "First commit"`.'
        findings.note(lack, "repository", f"{git.cwd} has no commits.", fix)
    elif checkout.obstacle:
        findings.note(lack, "repository", f"{git.cwd}: {checkout.obstacle}", _MEND_GIT)
    elif operation := unfinished_operation(git):
        said = f"{git.cwd} is in the middle of a {operation}, so merges are refused."
        findings.note("advice", "repository", said, "Finish or abort it. `git status` says how.")
    else:
        findings.ok("repository", f"{git.cwd}, on {checkout.branch or 'a detached HEAD'}")


def _identity(findings: Findings, git: Git, lack: Health) -> None:
    def signature(*options: str) -> str | None:
        author, committer = (
            git.attempt(*options, "var", f"GIT_{who}_IDENT") for who in ("AUTHOR", "COMMITTER")
        )
        return None if author.code or committer.code else f"{author.text.rpartition('>')[0]}>"

    if chosen := signature("-c", "user.useConfigOnly=true"):
        findings.ok("identity", chosen)
    elif guessed := signature():
        findings.note("advice", "identity", f"git guesses that you are {guessed}.", _INTRODUCE)
    elif (settings := git.attempt("config", "--list")).code:
        findings.note(lack, "identity", settings.complaint, "Correct that file of git's settings.")
    else:
        said = "git does not know who you are, so a merge cannot be committed."
        findings.note(lack, "identity", said, _INTRODUCE)


def examine_sandbox(findings: Findings, state: SandboxState, settings: Path) -> None:
    if state.drawback:
        findings.note("advice", "commands", f"Confined. {state.drawback}", state.remedy)
    elif state.warning is None:
        findings.ok("commands", f"Confined by {state.program}")
    elif state.mode == "off":
        findings.note(
            "advice", "commands", state.warning, f'Set security.sandbox to "auto" in {settings}.'
        )
    else:
        said, _, more = state.warning.partition(f" {state.remedy}")
        if state.mode == "required":
            more = f' To do without, set security.sandbox to "auto" in {settings}.'
        findings.note(
            "broken" if state.obstacle else "advice", "commands", said, f"{state.remedy}{more}"
        )


def examine_folders(findings: Findings, paths: Paths) -> None:
    fix = "Correct that, or set EXPERT_COUNCIL_DATA_DIR to another folder."
    with findings.examining("data directory", fix):
        inside = (
            paths.workspace_data / "runs",
            paths.workspace_data / "jobs",
            paths.streams,
            paths.data / "slots",
        )
        fault = next(filter(None, map(_write_problem, (paths.data, *inside))), None)
        _folder(findings, "data directory", paths.data, fault, fix)
    fix = "Correct that, or set EXPERT_COUNCIL_WORKTREES to another folder."
    with findings.examining("worktrees", fix):
        fault = _write_problem(base := paths.worktrees)
        if not fault and base.exists() and not platform.is_ours(base):
            fault = f"{base} is a link or belongs to another user"
        _folder(findings, "worktrees", base, fault, fix)


def _folder(findings: Findings, subject: str, folder: Path, fault: str | None, fix: str) -> None:
    if fault:
        findings.note("broken", subject, sentence(fault), fix)
        return
    disk = shutil.disk_usage(nearest := _nearest(folder))
    # Some network and virtual file systems report no size at all.
    if disk.total and disk.free < _LITTLE_ROOM_MIB << 20:
        said = f"The disk of {folder} has {disk.free >> 20} MiB free."
        findings.note("advice" if disk.free else "broken", subject, said, "Free some space.")
    else:
        findings.ok(subject, f"{folder}{'' if nearest == folder else ', made on first use'}")


def _write_problem(folder: Path) -> str | None:
    """Asks the system rather than try, so that nothing is made."""
    nearest = _nearest(folder)
    which = str(folder) if nearest == folder else f"{folder} cannot be made, since {nearest}"
    if not nearest.is_dir():
        return f"{which} is not a folder"
    return None if os.access(nearest, os.W_OK | os.X_OK) else f"{which} is not writable"


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if os.path.lexists(each))
