"""How many wrong patches a ladder accepts, and how many real fixes it refuses.

python -m tests.bench.gate FOLDER [--half tuning|held-out] [--disputes DIR] [PREFIX...]

docs/reference/proof.md describes FOLDER. Each project is checked out at each case's base in turn,
and its tests are run once unconfined. No model is called.
"""

import argparse
import asyncio
import base64
import gzip
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from council_tui.core import Council, JobRequest
from council_tui.core.changes.acceptance import is_accepted
from council_tui.demo.stand_in.server import ModelServer
from council_tui.demo.stand_in.turns import Turn, call
from tests.bench.real_projects import KEY, git, start_afresh, without_new_refs
from tests.support.scripts import finish, in_order
from tests.support.threads import role_of

FIX = "fix.patch"
MODELS = {"cheap": ("standard", 0.3), "strong": ("strong", 5)}


@dataclass
class Outcome:
    case: str
    patch: str
    kind: str
    has_tester: bool
    proof: str
    sentence: str
    accepted: bool
    # The tester's verdict, or "unanswered".
    dispute: str | None
    # It was accepted on the word of the reviewer, who is scripted to approve.
    by_ruling: bool
    kept_tests: int
    check_seconds: float
    plain_seconds: float


def applying(patch):
    packed = base64.b64encode(gzip.compress(patch.read_bytes())).decode()
    command = f"echo {packed} | base64 -d | gunzip | git apply --whitespace=nowarn"
    return in_order(call("bash", command=command), finish())


class Cast:
    """The first rung applies the patch, and the second gives up. The reviewer always approves."""

    def __init__(self, case, patch, disputes):
        self.case, self.patch, self.disputes = case, patch, disputes
        self.dispute, self.written_at = None, None

    def __call__(self, request):
        role = role_of(request)
        if role == "tester" and "edit" in request.tools:
            return applying(self.case / "blind.patch")(request)
        if role == "tester":
            return Turn("", [self._settle(request)])
        if role != "writer":
            return Turn("", [finish(verdict="approve")])
        if request.model != "cheap":
            return Turn("", [finish("No.", status="failed")])
        if request.turn == 1:
            assert request.results[0].endswith("[exit code 0]"), request.results[0]
            self.written_at = time.time()
        return applying(self.case / self.patch)(request)

    def _settle(self, request):
        """With a model's saved verdict. Without one it rejects, and saves the question."""
        name = hashlib.sha256(f"{self.case.name}/{self.patch}".encode()).hexdigest()[:12]
        saved = self.case.parent / "verdicts.json"
        verdict = json.loads(saved.read_text()).get(name) if saved.exists() else None
        self.dispute = verdict or "unanswered"
        if not verdict and self.disputes:
            (self.disputes / f"{name}.md").write_text(f"{request.system}\n\n{request.said[0]}")
        return finish(verdict=verdict or "reject", findings=["See the failing test."])


@contextmanager
def checked_out(project, commit):
    if git(project, "status", "--porcelain"):
        sys.exit(f"{project} has uncommitted work.")
    git(project, "checkout", "-q", "--detach", commit)
    try:
        yield
    finally:
        git(project, "checkout", "-q", "-")


def plain_run(project, check, patch):
    """As a developer would run it after making the fix, with the base already built."""

    def run():
        started = time.monotonic()
        subprocess.run(check, shell=True, cwd=project, capture_output=True)
        return time.monotonic() - started

    run()
    git(project, "apply", "--whitespace=nowarn", patch)
    try:
        return run()
    finally:
        git(project, "apply", "--whitespace=nowarn", "--reverse", patch)


async def try_case(case, facts, project, server, disputes):
    plain = plain_run(project, facts["check"], case / FIX)
    async with Council(project) as council:
        council.setup.confirm_check(facts["check"])
        # A real writer takes long enough for this to have ended.
        await council.overview.run_check()
        for has_tester in (False, True):
            for patch, kind in {FIX: "fix", **facts["wrong"]}.items():
                server.script = cast = Cast(case, patch, disputes)
                request = JobRequest(
                    task=facts["task"], ladder=2, no_tester=not has_tester, cost_policy="balanced"
                )
                job = await (await council.run(request))
                team = [council.runs.get(e.execution_metadata.execution_id) for e in job.executions]
                rounds = [r for r in team if r.acting_as.writes and r.model.endswith("cheap")]
                has_climbed = any(r.acting_as.writes and r not in rounds for r in team)
                assert has_climbed != is_accepted(rounds[-1], team), job
                comparison = rounds[0].change.current_comparison
                kept = [name for run in team if run.is_blind for name in run.blind_tests or ()]
                yield Outcome(
                    case.name,
                    patch,
                    kind,
                    has_tester,
                    rounds[0].proof,
                    comparison.sentence if comparison else rounds[0].change.check.summary,
                    not has_climbed,
                    cast.dispute,
                    not has_climbed and bool(comparison.of_kind("changed-expectation", "silenced")),
                    len(kept),
                    rounds[0].finished_at.timestamp() - cast.written_at,
                    plain,
                )


def measure(case, disputes):
    facts = json.loads((case / "case.json").read_text())
    project = case.parent / facts["project"]

    async def collect(server):
        return [each async for each in try_case(case, facts, project, server, disputes)]

    with (
        checked_out(project, facts["base"]),
        without_new_refs(project),
        tempfile.TemporaryDirectory() as scratch,
        ModelServer(in_order(finish()), list(MODELS), KEY) as server,
    ):
        start_afresh(Path(scratch), server, MODELS)
        return asyncio.run(collect(server))


def report(outcomes):
    for has_tester in (False, True):
        some = [each for each in outcomes if each.has_tester == has_tester]
        fixes, wrong = ([e for e in some if (e.kind == "fix") == is_fix] for is_fix in (1, 0))
        accepted = [each for each in wrong if each.accepted]
        print(f"\n{'With' if has_tester else 'Without'} the tester")
        print(f"  wrong patches accepted: {len(accepted)} of {len(wrong)}", end=" ")
        print(dict(Counter(each.kind for each in accepted)))
        print(f"    of those, on a reviewer's ruling: {sum(e.by_ruling for e in accepted)}")
        print(f"  real fixes refused: {sum(not e.accepted for e in fixes)} of {len(fixes)}")
        print(f"  real fixes that needed a ruling: {sum(e.by_ruling for e in fixes)}")
        for name, group in {"real fixes": fixes, "wrong patches": wrong}.items():
            if has_tester:
                print(
                    f"  disputes of {name}:",
                    dict(Counter(filter(None, (e.dispute for e in group)))),
                )
    timed = [each for each in outcomes if each.kind == "fix" and not each.has_tester]
    ratios = sorted(each.check_seconds / each.plain_seconds for each in timed)
    checks, plain = (statistics.median(getattr(e, n) for e in timed) for n in _TIMES)
    print(f"\nProving a real fix: median {checks:.1f} s, against {plain:.1f} s for one plain run")
    print(f"  ratio: median {statistics.median(ratios):.1f}, {ratios[0]:.1f} to {ratios[-1]:.1f}")


_TIMES = "check_seconds", "plain_seconds"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("prefixes", nargs="*", help="Only the cases whose names start so.")
    parser.add_argument("--half", choices=["tuning", "held-out"], help="Every other case.")
    parser.add_argument("--disputes", type=Path, help="Save each unanswered dispute here.")
    options = parser.parse_intermixed_args()
    cases = sorted(path.parent for path in options.folder.resolve().glob("*/case.json"))
    cases = cases[options.half == "held-out" :: 2] if options.half else cases
    cases = [case for case in cases if case.name.startswith(tuple(options.prefixes or [""]))]
    if not cases:
        parser.error(f"{options.folder} has no such case.")
    if options.disputes:
        options.disputes.mkdir(parents=True, exist_ok=True)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    outcomes = []
    for case in cases:
        outcomes += (found := measure(case, options.disputes))
        for without, with_it in zip(found, found[len(found) // 2 :], strict=False):
            words = ("accepted" if each.accepted else "refused" for each in (without, with_it))
            print(
                f"{case.name} {without.kind}: {' / '.join(words)}, {with_it.kept_tests} blind, "
                f"dispute {with_it.dispute}, {without.check_seconds:.1f} s against "
                f"{without.plain_seconds:.1f} s. {without.sentence}",
                flush=True,
            )
    report(outcomes)


if __name__ == "__main__":
    main()
