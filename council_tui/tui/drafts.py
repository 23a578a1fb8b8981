"""What the user has typed or chosen but not yet sent. Closing a screen loses none of it."""

from dataclasses import dataclass, field

from council_tui.core import Diff, FileDiff, LeftOut, LineComment


@dataclass
class TaskDraft:
    task: str = ""
    check: str | None = None
    # "policy:NAME", "composition:NAME" or "role:NAME".
    team: str = "policy:balanced"


@dataclass
class ReviewDraft:
    left_out: LeftOut = field(default_factory=LeftOut)
    comments: list[LineComment] = field(default_factory=list)
    instructions: str = ""
    message: str | None = None
    # The diff that the hunks in `left_out` are numbered in.
    diff: Diff | None = None

    def toggle(self, file: FileDiff, hunk: int | None) -> None:
        """Accept or leave out one hunk or, with None, the whole file."""
        every, skipped = set(range(len(file.hunks))), file.skipped_hunks(self.left_out)
        was_out = file.is_left_out(self.left_out)
        if hunk is None or not file.divisible:
            self._leave_out(file, set(), whole=not was_out)
        else:
            skipped = (every if was_out else skipped) ^ {hunk}
            self._leave_out(file, skipped, whole=skipped == every)

    def comment(self, path: str, line: int, quote: str, text: str) -> None:
        """Empty text removes the line's comment."""
        place = path, line, quote
        self.comments = [c for c in self.comments if (c.path, c.line, c.quote) != place]
        if text.strip():
            self.comments.append(LineComment(path=path, line=line, quote=quote, text=text))

    def move_to(self, diff: Diff) -> bool:
        """Carry the choices over to a new version. False if a left-out hunk is no longer there."""
        earlier, self.diff, chosen = self.diff, diff, self.left_out
        if earlier is None or (earlier.base, earlier.snapshot) == (diff.base, diff.snapshot):
            return True
        self.left_out, found_all = LeftOut(), True
        before = {file.path: file for file in earlier.files}
        for file in diff.files:
            old = before.get(file.path, file)
            unwanted = [_edits(old, number) for number in old.skipped_hunks(chosen)]
            skipped = {n for n in range(len(file.hunks)) if _edits(file, n) in unwanted}
            found_all &= len(skipped) >= len(unwanted)
            whole = file.path in chosen.files or 0 < len(skipped) == len(file.hunks)
            self._leave_out(file, skipped, whole=whole)
        return found_all

    def _leave_out(self, file: FileDiff, hunks: set[int], *, whole: bool) -> None:
        """A file is either left out whole or has some hunks left out, never both."""
        left_out = self.left_out
        left_out.files.discard(file.path)
        left_out.hunks -= {(file.path, number) for number in range(len(file.hunks))}
        if whole:
            left_out.files.add(file.path)
        else:
            left_out.hunks |= {(file.path, number) for number in hunks}


def _edits(file: FileDiff, hunk: int) -> list[str]:
    return [line for line in file.hunks[hunk].lines if line[0] != " "]
