"""Showing a worktree at the checkout's own path, with the borrowed folders laid under it.

Launcher scripts, editable installs and build caches all hold that path. Every call blocks.
"""

import os
from dataclasses import replace
from pathlib import Path

from council_tui.core.workspace.git import Git
from council_tui.core.workspace.sandbox.bounds import Access, Bounds
from council_tui.core.workspace.sandbox.rules import pinned, real
from council_tui.core.workspace.sandbox.scratch import Scratch
from council_tui.core.workspace.side_folder import SideFolder
from council_tui.core.workspace.worktrees import submodule_folders

# Git's own folders are inside the checkout, which is now covered, so they are shown here.
_ELSEWHERE = Path("/run/council")


def relocated(bounds: Bounds, checkout: Git, root: Path, scratch: Scratch) -> Bounds:
    top, side = checkout.cwd, SideFolder(root)
    if root.parent != checkout.worktrees or not (borrowing := side.borrowing()).at_checkout:
        return bounds
    sources, layers = {top: root}, {}
    rules = {
        top / path.relative_to(root) if path.is_relative_to(root) else path: access
        for path, access in bounds.rules.items()
        if not path.is_relative_to(top)
    }
    for name in borrowing.overlaid:
        # A mount would follow a link that has since been put in its place.
        if real(root / name) == root / name and (root / name).is_dir():
            rules[top / name], sources[top / name] = Access.WRITE, top / name
            layers[top / name] = side.layer(name)
    worktree = checkout.at(root)
    common = real(worktree("rev-parse", "--path-format=absolute", "--git-common-dir"))
    own = real(worktree("rev-parse", "--absolute-git-dir")).relative_to(common)
    pointers = {top / ".git": (common, f"gitdir: {{}}/{own}\n")}
    for folder in submodule_folders(worktree):
        if (shared := folder / ".git/objects/info/alternates").is_file():
            objects = real(os.fsdecode(shared.read_bytes().strip()))
            pointers[top / shared.relative_to(root)] = objects, "{}\n"
    for number, (file, (folder, text)) in enumerate(pointers.items()):
        shown = _ELSEWHERE / str(number)
        sources |= {shown: folder, file: scratch.file_with(text.replace("{}", str(shown), 1))}
        rules |= {shown: Access.READ, file: Access.READ}
        for path, access in bounds.rules.items():
            if access is Access.HIDDEN and path.is_relative_to(folder):
                rules[shown / path.relative_to(folder)] = access
    return replace(bounds, rules=rules | pinned(rules, top), sources=sources, layers=layers)
