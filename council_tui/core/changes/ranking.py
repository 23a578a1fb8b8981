"""Comparing several writers' attempts at one task."""

import math
from collections.abc import Sequence

from council_tui.core.checks.observations import observations
from council_tui.core.domain.jobs import Contender
from council_tui.core.domain.omissions import omissions
from council_tui.core.domain.results import Verdict
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import Run
from council_tui.core.domain.threads import Threads, last_rounds


def colleagues_of(writer: Run, team: Sequence[Run]) -> list[Run]:
    """Those who prepared or judged its work, and not its rivals or their judges."""
    rounds, same_work = {run.id: run for run in team}, {None, writer.id}
    # A verdict stands through any later round that changed nothing.
    while writer.changed_nothing and writer.follows in rounds.keys() - same_work:
        writer = rounds[writer.follows or ""]
        same_work.add(writer.id)
    return [run for run in team if not ROLES[run.role].writes and run.judged in same_work]


def verdict_on(writer: Run, team: Sequence[Run]) -> Verdict | None:
    verdicts = {run.result.verdict for run in colleagues_of(writer, team) if run.result}
    return "reject" if "reject" in verdicts else "approve" if "approve" in verdicts else None


def cautions_on(writer: Run, team: Sequence[Run]) -> list[str]:
    """What to be reminded of as its change is merged."""
    seen = observations(None, None, writer.change.flags if writer.change else [])
    said = [*(each.text for each in seen), *omissions(writer.id, writer.change)]
    said += ["A reviewer or verifier rejected it."] * (verdict_on(writer, team) == "reject")
    rivals = (run for run in team if run.id != writer.id and run.change and run.change.merge)
    return said + [f"The attempt of {run.model} at this task is already merged." for run in rivals]


def is_clean(writer: Run) -> bool:
    """It has a change that passes the check, with no flag."""
    check = writer.change and writer.change.current_check
    return bool(writer.change and check and check.status == "passed" and not writer.change.flags)


def ranked(team: Sequence[Run]) -> list[Contender]:
    """Each writer's last round, best first: by the check, flags, the review and then cost."""

    threads = Threads({run.id: run for run in team}.get)

    def charge(run: Run) -> float | None:
        charges = [each.charge for each in threads.rounds_to(run)]
        return None if None in charges else round(sum(filter(None, charges)), 8)

    def standing(run: Run) -> tuple[float, ...]:
        review = ("approve", None, "reject").index(verdict_on(run, team))
        cost = math.inf if (known := charge(run)) is None else known
        flags = len(run.change.flags) if run.change else 0
        return _check_standing(run), flags, review, run.status != "success", cost

    return [
        Contender(
            execution_id=run.id,
            model=run.model,
            status=run.status,
            interrupted=run.interrupted,
            files=run.change.files[:1000] if run.change else [],
            check=run.change.current_check.status
            if run.change and run.change.current_check
            else "not-run",
            flags=run.change.flags if run.change else [],
            verdict=verdict_on(run, team),
            cost_usd=charge(run),
        )
        for run in sorted(last_rounds(team), key=standing)
    ]


def _check_standing(run: Run) -> int:
    """Passed, finished with no check to run, failed, cut short, and last no change at all."""
    if run.change is None:
        return 4
    check = run.change.current_check
    if check and check.status != "not-run" and run.status != "aborted":
        return 0 if check.status == "passed" else 2
    return 1 if run.status == "success" else 3
