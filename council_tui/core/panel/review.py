"""Asking the panel about a change."""

from council_tui.core.domain.diffs import Diff, FileDiff
from council_tui.core.domain.text import encodable, one_line
from council_tui.core.panel.requests import DebateRequest, Material

_BRIEF = """\
Begin with "Merge" or "Do not merge", and your main reason. Then list any real fault, worst \
first, with its file and line: wrong behaviour, a missed case, a weakened test, or something \
that the task did not ask for. If you find none, say so. Be brief."""


def review_of(task: str, diff: Diff, models: list[str] | None) -> DebateRequest:
    """Without the author's own account, which would lead the reader."""
    title = one_line(task.strip().partition("\n")[0], 150)
    prompt = f"Review this change: {title}\n\nIt was written for this task:\n{task}\n\n{_BRIEF}"
    text = encodable("".join(map(_section, diff.files)))
    material = Material(label="The change", text=text or "It changes nothing.")
    return DebateRequest(prompt=prompt, materials=[material], models=models)


def _section(file: FileDiff) -> str:
    """A patch to read, not to apply: a binary file is only named."""
    facts = file.status + ", binary" * file.binary
    if file.status != "added" and file.status != "deleted" and file.old_mode != file.new_mode:
        facts += f", mode {file.old_mode} to {file.new_mode}"
    lines = [f"--- a/{file.old_path}", f"+++ b/{file.path}\t({facts})"]
    for hunk in file.hunks:
        lines.append(f"@@ -{hunk.old_start} +{hunk.new_start} @@ {hunk.heading}".rstrip())
        lines += [line.removesuffix("\n") for line in hunk.lines]
    return "\n".join(lines) + "\n"
