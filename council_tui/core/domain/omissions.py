"""What a change's worktree has or lacks that the change does not, until the user includes it."""

from council_tui.core.domain.changes import Change
from council_tui.core.domain.text import listing

_IGNORED = "Git ignores these files of the writer's, so they are not in the change:"
_MISSING = "These files have gone from the worktree, and the change does not delete them:"


def omissions(run_id: str, change: Change | None) -> list[str]:
    if change is None:
        return []
    command = f"`council include {run_id}`"
    said = [
        (_IGNORED, change.ignored, f"They are kept, and {command} adds them."),
        (_MISSING, change.missing, f"If you meant that, name them to {command}."),
    ]
    return [f"{what} {listing(names)}. {step}" for what, names, step in said if names]


def is_omission(risk: str) -> bool:
    return risk.startswith((_IGNORED, _MISSING))
