"""Whether the default job's check says of real projects what the same command says in each.

python -m tests.bench.real_projects FOLDER [NAME...]

FOLDER holds git checkouts whose dependencies are installed. Their tests are run unconfined, and
no model is called.
"""

import argparse
import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from council_tui.core import Council, CouncilError, JobRequest
from council_tui.core.checks.counts import counts_in
from council_tui.demo.stand_in.server import ModelServer
from council_tui.demo.stand_in.turns import call
from tests.support.scripts import by_role, finish, in_order

KEY, LIMIT_SECONDS = "stand-in-key", 900
_SCRIPT = "// A remark.", 'throw new Error("broken");'
# For each language, a line that changes nothing, and one that parses but stops whatever loads it.
ADDITIONS = dict.fromkeys((".js", ".mjs", ".ts"), _SCRIPT) | {
    ".py": ("# A remark.", 'raise RuntimeError("broken")'),
    ".go": ("// A remark.", 'func init() { panic("broken") }'),
    ".rs": ("// A remark.", 'compile_error!("broken");'),
}
NOT_SOURCE = re.compile(
    r"test|\bspec\b|bench|example|fixture|playground|\.d\.ts$|\.min\.|(^|/)(\.|types\.)"
    r"|(^|/)(docs?|demo|dist|vendor|scripts|tools|samples)/"
)


@dataclass(frozen=True)
class Classification:
    exit_code: int | None
    # How many tests there were, and how many failed, had errors and were skipped.
    counts: tuple[int, ...] | None

    @classmethod
    def of_output(cls, exit_code, output):
        found = counts_in(output)
        return cls(exit_code, found and (found.total, found.failed, found.errors, found.skipped))

    @classmethod
    def of_evidence(cls, seen):
        if seen is None or seen.tests_run is None:
            return cls(seen and seen.exit_code, None)
        rest = seen.failed_count, seen.error_count, seen.skipped_count
        return cls(seen.exit_code, (seen.tests_run, *(count or 0 for count in rest)))

    def __str__(self):
        counts = "/".join(map(str, self.counts)) if self.counts else "-"
        return f"{'-' if self.exit_code is None else self.exit_code}:{counts}"


NOTHING = Classification(None, None)


@dataclass
class Trial:
    name: str
    command: str = ""
    seconds: float = 0
    checkout: Classification = NOTHING
    change: Classification = NOTHING
    base: Classification = NOTHING
    shell: Classification = NOTHING
    sees_break: bool = False
    untouched: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def exit_codes_agree(self):
        readings = self.checkout, self.change, self.base, self.shell
        is_sound = self.sees_break and self.untouched
        return is_sound and all(each.exit_code == 0 for each in readings)

    @property
    def is_true(self):
        same = self.checkout == self.change == self.base == self.shell
        return self.exit_codes_agree and same and self.checkout.counts is not None


def git(checkout, *arguments):
    command = ["git", "--no-optional-locks", "-C", checkout, *arguments]
    return os.fsdecode(subprocess.run(command, check=True, capture_output=True).stdout)


def main_source(checkout):
    """The largest tracked source file that is no test, document or tool."""
    names = git(checkout, "ls-files", "-z").split("\0")
    sources = [n for n in names if Path(n).suffix in ADDITIONS and not NOT_SOURCE.search(n)]
    return max(sources, key=lambda name: (checkout / name).lstat().st_size, default=None)


def state_of(checkout):
    """Git's status, and the size, mode and time of every file, the ignored ones too."""
    state = {"git status": git(checkout, "status", "--porcelain", "--branch")}
    for folder, folders, files in os.walk(checkout):
        folders[:] = [name for name in folders if name != ".git"]
        for name in (*folders, *files):
            found = (path := Path(folder, name)).lstat()
            state[str(path.relative_to(checkout))] = found.st_size, found.st_mode, found.st_mtime_ns
    return state


def append(source, line):
    return call("bash", command=f"printf '\\n%s\\n' {shlex.quote(line)} >> {shlex.quote(source)}")


def careful_writer(trial, source):
    """It runs the tests in its shell. Long output is in a file, which the result names."""

    def collect(request):
        output = request.results[-1]
        ended = re.search(r"^\[exit code (\d+)\]$", output, re.MULTILINE)
        if log := re.search(r"read or grep (.+)\]$", output, re.MULTILINE):
            output = Path(log[1]).read_text()
        trial.shell = Classification.of_output(ended and int(ended[1]), output)
        if trial.shell != trial.checkout:
            trial.notes.append(f"In the writer's shell:\n{output[-800:]}")
        return finish()

    edit = append(source, ADDITIONS[Path(source).suffix][0])
    return in_order(edit, call("bash", command=trial.command, timeout=LIMIT_SECONDS), collect)


async def change_by(council, server, writer, source):
    server.script = by_role(writer)
    job = await (
        await council.run(
            JobRequest(
                task=f"Add a line at the end of {source}",
                repairs=0,
                no_tester=True,
                cost_policy="balanced",
            )
        )
    )
    changes = (
        council.runs.get(each.execution_metadata.execution_id).change for each in job.executions
    )
    if (change := next(filter(None, changes), None)) is None:
        raise CouncilError(f"The job left no change: {[each.summary for each in job.executions]}")
    if change.files != [source]:
        raise CouncilError(f"The change holds more than {source}: {change.files[:10]}")
    return change


def run_directly(trial, checkout):
    started = time.monotonic()
    ran = subprocess.run(
        trial.command,
        shell=True,
        cwd=checkout,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=LIMIT_SECONDS,
    )
    trial.seconds, output = time.monotonic() - started, ran.stdout.decode(errors="replace")
    trial.checkout = Classification.of_output(ran.returncode, output)
    if ran.returncode:
        raise CouncilError(f"Its tests fail in the checkout:\n{output[-800:]}")


async def run_jobs(trial, council, server, source):
    council.setup.confirm_check(trial.command)
    change = await change_by(council, server, careful_writer(trial, source), source)
    trial.change, trial.base = map(Classification.of_evidence, (change.check, change.baseline))
    for place, seen in {"change": change.check, "base": change.baseline}.items():
        if seen and seen.exit_code != 0:
            trial.notes.append(f"On the {place}: {seen.summary}\n{(seen.output_tail or '')[-800:]}")
    # A check that fails anyway would prove nothing by failing again.
    if trial.change.exit_code == 0:
        breaker = in_order(append(source, ADDITIONS[Path(source).suffix][1]), finish())
        seen = (await change_by(council, server, breaker, source)).check
        trial.sees_break = bool(seen and seen.status == "failed" and seen.exit_code)
        if not trial.sees_break:
            trial.notes.append(f"With {source} broken: {seen and seen.summary}")


async def try_project(checkout, server):
    trial, before = Trial(checkout.name), None
    try:
        async with Council(checkout) as council:
            trial.command, source = council.setup.check().command, main_source(checkout)
            if not (trial.command and source):
                raise CouncilError("No command was proposed, or no source file was found.")
            run_directly(trial, checkout)
            before = state_of(checkout)
            await run_jobs(trial, council, server, source)
    except (CouncilError, subprocess.TimeoutExpired) as error:
        trial.notes.append(str(error))
    if before:
        after = state_of(checkout)
        altered = sorted(name for name in before | after if before.get(name) != after.get(name))
        trial.untouched = not altered
        trial.notes += [f"Altered in the checkout: {altered[:10]}"] * bool(altered)
    return trial


def start_afresh(scratch, server, models):
    """No setting, and each model's tier and price. The home stays, for its toolchains."""
    for name in list(os.environ):
        if name.startswith(("COUNCIL_", "EXPERT_COUNCIL_")):
            del os.environ[name]
    members = [
        {"id": name, "model": name, "base_url": f"{server.url}/v1", "api_key": KEY, "tier": tier}
        | {"context_window": 200_000, "price": {"input": price, "output": price}}
        for name, (tier, price) in models.items()
    ]
    (scratch / "roster.json").write_text(json.dumps({"members": members}))
    os.environ["COUNCIL_CONFIG"] = str(scratch / "roster.json")
    os.environ["EXPERT_COUNCIL_DATA_DIR"] = str(scratch / "data")
    os.environ["EXPERT_COUNCIL_WORKTREES"] = str(scratch / "worktrees")


@contextmanager
def without_new_refs(checkout):
    """Afterwards the repository has none of the jobs' worktrees or refs."""

    def refs():
        return set(git(checkout, "for-each-ref", "--format=%(refname)", "refs/council").split())

    known = refs()
    try:
        yield
    finally:
        git(checkout, "worktree", "prune")
        for ref in refs() - known:
            git(checkout, "update-ref", "-d", ref)


def measure(checkout):
    with (
        without_new_refs(checkout),
        tempfile.TemporaryDirectory() as scratch,
        ModelServer(in_order(finish()), ["scripted"], KEY) as server,
    ):
        start_afresh(Path(scratch), server, {"scripted": ("strong", 1)})
        return asyncio.run(try_project(checkout, server))


def show(*cells):
    widths = 15, 5, 15, 15, 15, 15, 6, 6, 6, 0
    print("".join(f"{cell!s:{n}} " for cell, n in zip(cells, widths, strict=True)), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    found = {path.parent.name: path.parent for path in options.folder.resolve().glob("*/.git")}
    if not found or (unknown := set(options.names) - found.keys()):
        parser.error(
            f"{options.folder} has no checkout{f' named {min(unknown)}' if found else ''}."
        )
    print("Each reading is exit code:tests/failed/errors/skipped. `break` is whether the check")
    print("failed on broken source, and `kept` whether the checkout is as it was.\n")
    show("project", "s", "checkout", "change", "base", "shell", "break", "kept", "true", "command")
    trials = []
    for name in options.names or sorted(found):
        trials.append(trial := measure(found[name]))
        readings = trial.checkout, trial.change, trial.base, trial.shell
        verdicts = (
            "yes" if x else "NO" for x in (trial.sees_break, trial.untouched, trial.is_true)
        )
        show(name, f"{trial.seconds:.0f}", *readings, *verdicts, trial.command)
        for note in trial.notes:
            print(f"--- {name}: {note}", file=sys.stderr, flush=True)
    true = sum(trial.is_true for trial in trials)
    print(f"\nLeaving counts aside: {sum(t.exit_codes_agree for t in trials)} of {len(trials)}")
    print(f"{true} of {len(trials)}")
    return int(true < len(trials))


if __name__ == "__main__":
    sys.exit(main())
