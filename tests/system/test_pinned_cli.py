"""What the command line prints, against `pins/`. `pinning.py` says how to rewrite them."""

import json
import re
import shlex

import pytest

from tests.support.settings import configure, save
from tests.system import scenery
from tests.system.forking import ForkingCli
from tests.system.pinning import Pins, indented
from tests.system.scenery import CHECK, TASK

SECONDS = {r"\b\d+(\.\d+)? ?m?s\b": "<seconds>", r"\b\d+:\d\d(:\d\d)?\b": "<clock>"}


class Shell:
    """Runs commands, and pins each with its exit code, stdout and stderr."""

    def __init__(self, command, pins):
        self.unpinned, self._pins, self.compare = command, pins, pins.compare

    def json(self, *words, masks=None):
        code, out, err = self.unpinned(*words, "--json")
        replies = [json.loads(line) for line in out.splitlines()]
        assert out == "".join(_compact(reply) + "\n" for reply in replies)
        shown = indented(replies[0]) + "\n" if len(replies) == 1 else out
        self._add([*words, "--json"], "", code, shown, err, masks)
        return replies[0] if replies else None

    def piped(self, *words, masks=None):
        code, out, err = self.unpinned(*words)
        self._add(words, " | cat", code, out, err, masks)
        return out

    def shown(self, *words, masks=None):
        code, out, err = self.unpinned(*words, terminal=True)
        rows = [row.rstrip() for row in re.sub(r"\x1b\[[\d;]*m", "", out).split("\n")]
        self._add(words, "", code, "\n".join(rows), err, masks)
        return out

    def _add(self, words, suffix, code, out, err, masks):
        # Which steps are announced, and in what order, depends on how quickly they pass.
        err = re.sub(r"(?m)^▶ .*\n", "", err)
        err = "".join(f"[stderr] {line}\n" for line in err.splitlines())
        self._pins.add(f"$ council {shlex.join(words)}{suffix}", f"{out}{err}[exit {code}]", masks)


def _compact(data):
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False)


@pytest.fixture(scope="module")
def command():
    command = ForkingCli()
    yield command
    command.close()


@pytest.fixture
def shell(command, repo, roster, server, tmp_path, monkeypatch, request):
    scenery.arrange(repo, roster, server)
    monkeypatch.chdir(repo.path)
    for name, value in {"COLUMNS": "100", "TERM": "xterm", "NO_COLOR": "1", "TZ": "UTC"}.items():
        monkeypatch.setenv(name, value)
    return Shell(command, Pins(tmp_path, request.config))


def test_help(shell):
    listing = shell.piped("--help").partition("Commands:")[2]
    for name in re.findall(r"(?m)^  (\S+)", listing):
        shell.piped(name, "--help")
    shell.compare("cli_help")


def test_looking_first(shell):
    shell.json("version")
    shell.json("models")
    shell.json("build", TASK, "--cost-policy", "economy")
    shell.json("build", TASK, "--composition", "cheap", "--max-experts", "1")
    shell.json("inspect")
    shell.piped("compositions")
    shell.json("workspace")
    shell.json("workspace", "--check", CHECK, "--run-check")
    shell.json("reset", "*")
    shell.json("calibrate", "open/small", "--yes", masks={r'("speed": )[\d.]+': r"\1<timed>"})
    shell.compare("cli_looking_first")


def test_a_job_from_task_to_merge(shell):
    job = shell.json("run", TASK, "--check", CHECK, "--budget", "1", "--cost-policy", "balanced")
    writer = job["change"]
    shell.json("watch", "--exec", writer)
    shell.piped("watch", "--exec", writer, masks=SECONDS)
    shell.json("diff", job["id"])
    shell.piped("diff", writer)
    shell.json("verify", "--exec", writer, "--command", json.dumps(CHECK.split()))
    shell.json("merge", job["id"])
    shell.json("merge", job["id"])
    shell.json("undo")
    shell.json("discard", writer)
    shell.json("restore", writer)
    later = shell.json("follow-up", writer, "Write a note too")["executionMetadata"]["executionId"]
    shell.json("feedback", later, "--verification", "passed")
    shell.json("notices", later)
    shell.json("cleanup", later)
    shell.json("merge", later, "--no-commit", "--leave-out", "NOTES.md")
    shell.json("delegate", "scout", "Where is add()?", "--timeout-ms", "600000")
    for view in ("running", "summary", "full"):
        shell.json("status", "--view", view)
    shell.json("usage", "--days", "2")
    shell.compare("cli_job")


def test_contests(shell):
    shell.json("run", f"{TASK}, which is tricky", "--check", CHECK, "--ladder", "2")
    shell.json("run", f"{TASK}, which is tricky", "--check", CHECK, "--race", "2")
    shell.compare("cli_contests")


def test_the_panel(shell):
    debate = shell.json("ask", "Tabs or spaces?", "--rounds", "2", "--verdict", "--file", "calc.py")
    shell.piped("ask", "--continue", debate["id"], "--guest", "Use both.", "--markdown")
    # Without a file, since the rows would wrap by the length of its path.
    shell.shown("ask", "Tabs or spaces?", "--verdict")
    shell.compare("cli_panel")


def test_the_router(shell):
    shell.json("router", "status")
    models = {"complex": "claude/large", "standard": "claude/large", "implementation": "open/small"}
    save("jev-router.json", {"models": models, "classifier": False, "strategy": "fixed"})
    shell.json("router", "status")
    # A long path wraps.
    shell.shown("router", "status", masks={r"(Read from:)[^\[]*": r"\1 <path>\n"})
    shell.json("delegate", "debugger", TASK, "--model", "jev/auto", "--timeout-ms", "600000")
    shell.json("router", "usage")
    shell.compare("cli_router")


def test_errors_and_failures(shell):
    unknown = "exec_00000000_000000"
    shell.piped("frobnicate")
    shell.json("run")
    shell.json("run", TASK, "--race", "9")
    shell.json("build", TASK, "--composition", "dear")
    shell.piped("diff", unknown)
    shell.json("undo")
    shell.json("respond", unknown, "--kind", "decision", "--choice", "1")
    shell.json("steer", unknown, "Hurry")
    shell.json("abort", unknown)
    shell.json("delegate", "scout", "Look", "--model", "open/none", "--timeout-ms", "600000")
    job = shell.json("run", f"{TASK}, which is tricky", "--check", CHECK, "--composition", "cheap")
    shell.json("merge", job["id"])
    configure(routing={"maxExperts": 99})
    shell.json("models")
    shell.compare("cli_errors")


def test_the_sandbox(shell, confined):
    configure(security={"sandbox": "auto"})
    shell.json("sandbox", masks={r'("program": )".*"': r'\1"<sandbox>"'})
    shell.compare("cli_sandbox")


def test_what_a_person_sees(shell):
    shell.shown("models")
    shell.shown("build", TASK)
    shell.shown("compositions")
    shell.shown("workspace", "--check", CHECK)
    writer = re.search(r"council merge (\w+)", shell.shown("run", TASK))[1]
    shell.shown("watch", "--exec", writer, masks=SECONDS)
    shell.shown("diff", writer)
    shell.shown("merge", writer)
    shell.shown("delegate", "scout", "Where is add()?", "--timeout-ms", "600000")
    shell.shown("status")
    shell.shown("usage", masks={r"(?<= )\d\d-\d\d\b": "<day>"})
    shell.shown("undo")
    shell.shown("discard", writer)
    shell.shown("restore", writer)
    shell.compare("cli_terminal")
