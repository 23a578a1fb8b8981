"""Reading the difference between two trees, and building the tree of a chosen part of it."""

from council_tui.core.domain.changes import LeftOut
from council_tui.core.domain.diffs import Diff, FileDiff, apply_hunks, attach_patch, parse_raw
from council_tui.core.domain.errors import MergeRefusedError, WorkspaceError
from council_tui.core.domain.text import listing
from council_tui.core.workspace.git import Git

MAX_DIFF_BYTES = 64 * 1024 * 1024
# Plumbing ignores most of the user's diff settings; these switch off the rest.
_DIFF = ("diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--no-color")
_PATCH = (*_DIFF, "-p", "-U3", "--src-prefix=a/", "--dst-prefix=b/")


def read_diff(git: Git, base: str, snapshot: str) -> Diff:
    files = parse_raw(git.raw(*_DIFF, "-z", "--raw", base, snapshot))
    with git.start(*_PATCH, base, snapshot) as process:
        assert process.stdout
        text = process.stdout.read(MAX_DIFF_BYTES + 1)
        if len(text) > MAX_DIFF_BYTES:
            process.kill()
            raise WorkspaceError("This diff is over 64 MiB. Page through it with `council diff`.")
    if process.returncode:
        raise WorkspaceError("git could not compare the change with its base.")
    attach_patch(files, text.decode(errors="surrogateescape"))
    return Diff(base, snapshot, files)


def read_patch(git: Git, base: str, snapshot: str) -> bytes:
    """What `git apply` takes, binary files included."""
    return git.raw(*_PATCH, "--binary", base, snapshot).encode(errors="surrogateescape")


def read_text_patch(git: Git, base: str, snapshot: str) -> str:
    return git.raw(*_PATCH, base, snapshot)


def accepted_tree(git: Git, base: str, snapshot: str, left_out: LeftOut) -> str:
    """The base with every file and hunk of the change that is not left out."""
    if not (left_out.files or left_out.hunks):
        return git.tree_of(snapshot)
    files = read_diff(git, base, snapshot).files
    _require_known(files, left_out)
    entries, skipped_files = [], []
    for file in files:
        if file.is_left_out(left_out):
            skipped_files += [] if file.status == "added" else [file.old_path]
            continue
        blob = file.new_blob
        if skipped := file.skipped_hunks(left_out):
            text = apply_hunks(git.raw("cat-file", "blob", file.old_blob), file, skipped)
            blob = git("hash-object", "-w", "--no-filters", "--stdin", stdin=text)
        if file.status == "renamed":
            entries.append(("000000", file.old_blob, file.old_path))
        entries.append(
            (file.new_mode, file.old_blob if file.status == "deleted" else blob, file.path)
        )
    with git.scratch_index(base) as scratch:
        scratch.set_entries(entries)
        tree = scratch("write-tree")
    if displaced := set(skipped_files) & set(git.changed_paths(base, tree)):
        raise MergeRefusedError(
            "state",
            f"{listing(sorted(displaced))} is left out, but an accepted file takes its place. "
            "Accept both or leave out both.",
            sorted(displaced),
        )
    return tree


def _require_known(files: list[FileDiff], left_out: LeftOut) -> None:
    """A name that matches nothing would land what the caller meant to keep out."""
    hunks = {(file.path, number) for file in files for number in range(len(file.hunks))}
    unknown = sorted(left_out.files - {file.path for file in files})
    unknown += [f"hunk {number} of {path}" for path, number in sorted(left_out.hunks - hunks)]
    if unknown:
        raise MergeRefusedError(
            "state", f"The change has no {listing(unknown)} to leave out. Review it again."
        )
