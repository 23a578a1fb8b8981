"""What an expert is told: its system prompt, and the earlier work that it is handed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from council_tui.core.domain.config import Config
from council_tui.core.domain.models import ApiCost
from council_tui.core.domain.results import Evidence, Result
from council_tui.core.domain.roles import ROLES, RoleId
from council_tui.core.domain.text import keep_ends, listing
from council_tui.core.providers.roster import Member

_DIFF_BYTES = 60_000


@dataclass(frozen=True)
class Brief:
    """What an execution needs beyond its `Run`."""

    member: Member
    price: ApiCost | None
    config: Config
    # Added to the task: earlier findings, a diff to judge, review comments.
    handover: str = ""
    # For a reader that looks at a writer's worktree instead of the checkout.
    root: Path | None = None
    # Something that the caller should know about how it started. It joins the result's risks.
    caveat: str | None = None


@cache
def system_prompt(role: RoleId) -> str:
    """Kept short: small models follow it better, and it is paid for on every turn."""
    parts = (role, "writing" if ROLES[role].writes else "read-only", "shared")
    folder = Path(__file__).parent / "prompts"
    return "\n\n".join((folder / f"{part}.md").read_text("utf-8").strip() for part in parts)


def account_of(result: Result) -> str:
    lines = [f"## Report from the {ROLES[result.role].short} ({result.status})", result.summary]
    lines += [f"Verdict: {result.verdict}"] if result.verdict else []
    lines += [f"- {finding}" for finding in result.findings or ()]
    lines += [f"- Risk: {risk}" for risk in result.risks or ()]
    return "\n".join(lines)


def evidence_of(patch: str, check: Evidence | None) -> str:
    diff = keep_ends(patch, _DIFF_BYTES)[0] or "No file was changed."
    return f"## The change, already applied to your files\n{diff}\n\n{check_report(check)}"


def check_report(check: Evidence | None) -> str:
    if check is None:
        return "## The check\nNone was run."
    output = check.output_tail or ""
    return f"## The check, run by Council\n$ {check.command}\n{output}\n{check.summary}"


def continuation(instructions: str, conflicts: Sequence[str]) -> str:
    lines = ["## What to do now", "Any earlier work is already in your files.", instructions]
    if conflicts:
        lines.append(
            f"The branch has moved on, and {listing(conflicts, 50)} now hold conflict markers: "
            "the branch's lines first, then the earlier work's. Keep the intent of both and "
            "remove every marker."
        )
    return "\n".join(filter(None, lines))
