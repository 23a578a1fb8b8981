"""What an expert is told: its system prompt, and the earlier work that it is handed."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from council_tui.core.checks.observations import observations_on
from council_tui.core.domain.changes import Change
from council_tui.core.domain.results import Evidence, Result
from council_tui.core.domain.roles import ROLES, RoleId
from council_tui.core.domain.runs import Run
from council_tui.core.domain.sandbox_grants import BRIEFING
from council_tui.core.domain.text import clip, keep_ends, listing
from council_tui.core.workspace.git.diff import MAX_SHOWN_BYTES

_CHECK_HEADING = "## The check, run by Council"


def system_prompt(run: Run, skills: Mapping[str, str], check: str | None) -> str:
    parts = [_role_prompt(run.role, is_question=bool(run.is_question))]
    if ROLES[run.role].writes:
        where = "the user's own folder, beside their edits" if run.in_place else "a private copy"
        parts.append(f"You work in {where}. {BRIEFING if run.sandboxed else ''}".strip())
        parts += [f"When you finish, Council runs this check: {check}"] if check else []
    if (installed := run.provisioning) and installed.status == "ready":
        parts.append("Its dependencies are installed.")
    elif installed and installed.detail:
        parts.append(f"No dependencies were installed. {installed.detail}")
    if installed and installed.borrowed:
        names = listing([clip(each, 40) for each in installed.borrowed], 3)
        parts.append(f"Borrowed from the user's checkout, and never part of your change: {names}.")
    return "\n\n".join([*parts, *(f"## Skill: {name}\n{text}" for name, text in skills.items())])


@cache
def _role_prompt(role: RoleId, *, is_question: bool) -> str:
    """Kept short: small models follow it better, and it is paid for on every turn."""
    parts = (
        "question" if is_question else role,
        "writing" if ROLES[role].writes else "read-only",
        "shared",
    )
    folder = Path(__file__).parent / "prompts"
    return "\n\n".join((folder / f"{part}.md").read_text("utf-8").strip() for part in parts)


def account_of(result: Result, when: str = "") -> str:
    heading = f"## Report from the {ROLES[result.role].short}{when} ({result.status})"
    lines = [heading, result.summary]
    lines += [f"Verdict: {result.verdict}"] if result.verdict else []
    lines += [f"- {finding}" for finding in result.findings or ()]
    lines += [f"- Risk: {risk}" for risk in result.risks or ()]
    return "\n".join(lines)


def evidence_of(patch: str, change: Change) -> str:
    diff = keep_ends(patch, MAX_SHOWN_BYTES)[0] or "No file was changed."
    is_outdated = change.check and not change.current_check
    check = (
        "## The check\nIts result is out of date." if is_outdated else check_report(change.check)
    )
    seen = "\n".join([check, *(each.text for each in observations_on(change))])
    return f"## The change, already applied to your files\n{diff}\n\n{seen}"


def check_report(check: Evidence | None) -> str:
    if check and check.cannot_run:
        return f"## The check\n{check.summary}\nThat is no fault of the change, which is untested."
    if check is None or check.status == "not-run":
        return "## The check\nNone was run."
    output = check.output_tail or ""
    return f"{_CHECK_HEADING}\n$ {check.command}\n{output}\n{check.summary}"


def without_check_report(instructions: str) -> str:
    """The user's own words, where the app has added a failed check's output to them."""
    return instructions.partition(_CHECK_HEADING)[0].strip()


def failed_attempt(writer: Run, judgements: Sequence[Result]) -> str:
    """For the next rung of a ladder."""
    parts = [
        "## An earlier attempt failed\nNone of it is in your files. Do not repeat its mistakes."
    ]
    parts += [account_of(writer.result)] if writer.result else []
    if change := writer.change:
        parts += [f"It changed {listing(change.files, 20)}.", check_report(change.check)]
        parts += [each.text for each in observations_on(change)]
        parts += [
            "Leave the existing tests, their configuration and git's hooks as they are."
        ] * bool(change.flags)
    else:
        parts.append("It changed no file.")
    return "\n\n".join([*parts, *map(account_of, judgements)])
