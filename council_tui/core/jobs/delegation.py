"""One expert, one attempt: a delegation, or a follow-up to an earlier execution."""

import asyncio
from dataclasses import replace

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.reports import Report
from council_tui.core.domain.requests import Assignment, FollowUp
from council_tui.core.domain.results import Result
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.routing.scoring import Criteria, rank
from council_tui.core.domain.routing.task_class import classify_task
from council_tui.core.domain.routing.team import choose, reasoning_level, why_empty
from council_tui.core.domain.runs import UNASSIGNED, Run
from council_tui.core.experts.briefing import account_of, check_report, continuation
from council_tui.core.jobs.dispatch import Dispatcher, Handle
from council_tui.core.jobs.staffing import Bench
from council_tui.core.workspace.changes import Changes
from council_tui.core.workspace.origins import continued_origin, fresh_origin


async def delegate(dispatcher: Dispatcher, bench: Bench, assignment: Assignment) -> Handle[Result]:
    run = dispatcher.new_run(assignment.role, UNASSIGNED, assignment.task, assignment.timeout_ms)
    run.task_description = dispatcher.redacted(assignment.task_description)
    run.check = dispatcher.redacted(assignment.check)
    refusal = _seat(run, bench, assignment.model, assignment.reasoning_level)
    if assignment.workspace:
        paths = dispatcher.store.paths
        folder = (paths.cwd / assignment.workspace).resolve()
        if folder.is_dir() and folder.is_relative_to(paths.top):
            run.workspace, run.subfolder = str(folder), folder.relative_to(paths.top).as_posix()
        else:
            summary = f"The workspace {folder} is not a folder inside {paths.top}."
            refusal = Report("failed", summary, failure_type="permission_error")
    if refusal:
        return dispatcher.refuse(run, refusal)
    brief = bench.brief(run.model)
    if ROLES[run.role].writes:
        run.origin = await asyncio.to_thread(fresh_origin, dispatcher.repository.git, False)
        brief = replace(brief, caveat=bench.left_behind)
    return dispatcher.start(run, brief)


async def follow_up(
    dispatcher: Dispatcher, bench: Bench, changes: Changes, earlier_id: str, request: FollowUp
) -> Handle[Result]:
    """A fresh conversation that starts from the earlier change and keeps its base."""
    git = dispatcher.repository.git
    earlier = await changes.sync(earlier_id)
    timeout_ms = request.timeout_ms or earlier.timeout_ms
    run = dispatcher.new_run(earlier.role, UNASSIGNED, earlier.task, timeout_ms)
    run.task_description, run.check = earlier.task_description, earlier.check
    run.subfolder, run.follows = earlier.subfolder, earlier.id
    run.instructions = git.guard.redact(request.text) or "Resolve the conflicts."
    pin = request.model or (None if earlier.model == UNASSIGNED else earlier.model)
    if refusal := _seat(run, bench, pin, earlier.reasoning_level):
        raise CouncilError(refusal.summary)
    change, conflicts = earlier.change, list[str]()
    # Merged work is in the branch already, so going on from it means starting from the branch.
    if change and change.fate != "merged" and earlier.origin:
        run.origin, conflicts = await asyncio.to_thread(
            continued_origin, git, earlier.origin, change.snapshot, request.resolve_conflicts
        )
        run.previous_snapshot = run.origin.start
    elif not request.text:
        raise CouncilError(f"{earlier.id} has no open change to resolve. Give instructions.")
    elif ROLES[run.role].writes:
        in_files = bool(change and change.merge and change.merge.landing != "commit")
        uncommitted = in_files or bool(earlier.origin and earlier.origin.uncommitted)
        run.origin = await asyncio.to_thread(fresh_origin, git, uncommitted)
    handover = [account_of(earlier.result)] if earlier.result else []
    if change and change.current_check and change.current_check.status == "failed":
        handover.append(check_report(change.current_check))
    handover += _earlier_instructions(dispatcher, earlier)
    handover.append(continuation(run.instructions, conflicts))
    handle = dispatcher.start(run, replace(bench.brief(run.model), handover="\n\n".join(handover)))
    await changes.supersede(earlier.id, run.id)
    return handle


def _earlier_instructions(dispatcher: Dispatcher, earlier: Run | None) -> list[str]:
    """What was asked in earlier rounds still holds."""
    said: list[str] = []
    while earlier and earlier.instructions and len(said) < 20:
        said.insert(0, earlier.instructions)
        earlier = dispatcher.store.runs.find(earlier.follows or "")
    return ["## Asked for earlier\n" + "\n\n".join(said)] if said else []


def _seat(run: Run, bench: Bench, pin: str | None, level: str | None) -> Report | None:
    """Fill in the run's model, or say why nobody can do it."""
    routing = bench.config.routing
    run.task_class = classify_task(run.task, routing.task_classification)
    ranking = rank(
        bench.candidates, Criteria(run.role, routing, write_obstacle=bench.write_obstacle)
    )
    if chosen := choose(ranking, pin):
        run.model = chosen.candidate.model.key
        run.reasoning_level = reasoning_level(chosen.candidate, run.role, level)
        return None
    is_unknown = pin is not None and pin not in ranking.excluded
    run.model = UNASSIGNED if is_unknown or pin is None else pin
    summary = why_empty(run.role, ranking, pin)
    return Report(
        "failed", summary, failure_type="missing_context" if is_unknown else "permission_error"
    )
