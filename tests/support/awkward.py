"""One repository with most of what trips up a merge, and an expert that makes the most of it.

repo = awkward_repo(tmp_path / "awkward")
server.script = AWKWARD_SCRIPT
...  # Run AWKWARD_TASK and review it. The first merge is refused with HOOK_COMPLAINT.
repo.assert_untouched()
repo.satisfy_hook()
...  # Merge.
repo.assert_landed(await council.changes.patch(id))
"""

import shlex
import subprocess
from pathlib import Path

from council_tui.demo.stand_in.turns import call
from tests.support.repos import Repo
from tests.support.scripts import by_role, finish, in_order

AWKWARD_TASK = "Tidy the awkward files"
HOOK_COMPLAINT = "lint: not good enough"

_GBK = "# 中文注释\n".encode("gbk")
_LONG = "".join(f"line {number}\n" for number in range(20)).encode()
_BEFORE = {
    ".gitignore": b".env\n",
    ".worktreeinclude": b".env\n",
    "crlf.txt": b"one\r\ntwo\r\nthree\r\n",
    "bom.txt": b"\xef\xbb\xbfname = old\n",
    "gbk.py": _GBK + b"value = 1\n" + _GBK,
    "logo.bin": b"\x00\x01\x02\xff",
    "文档/说明 书.md": "# 说明\n旧的\n".encode(),
    "old_name.txt": _LONG,
    "doomed.txt": b"Nobody reads this.\n",
    "notes.txt": b"Committed notes.\n",
}
_USERS = {".env": b"PASSWORD=mine-alone\n", "notes.txt": b"Committed notes.\nMy own edit.\n"}
# What the expert leaves. None is a file that is gone.
CHANGED = {
    "crlf.txt": b"one\r\n2\r\n2.5\r\nthree\r\n",
    "bom.txt": b"\xef\xbb\xbfname = new\n",
    "gbk.py": _GBK + b"value = 2\n" + _GBK,
    "logo.bin": b"\x00\x01\x02\xff\x00\xfe",
    "文档/说明 书.md": "# 说明\n新的\n".encode(),
    "old_name.txt": None,
    "new_name.txt": _LONG,
    "doomed.txt": None,
    "added.txt": b"From the submodule: shared\n",
}

AWKWARD_SCRIPT = by_role(
    in_order(
        call("edit", path="crlf.txt", old_text="one\ntwo\n", new_text="one\n2\n2.5\n"),
        call("edit", path="bom.txt", old_text="name = old", new_text="name = new"),
        call("bash", command="git mv old_name.txt new_name.txt && git commit -qnam Halfway"),
        call("edit", path="gbk.py", old_text="value = 1", new_text="value = 2"),
        call("edit", path="文档/说明 书.md", old_text="旧的", new_text="新的"),
        call(
            "bash",
            command=r"rm doomed.txt; printf '\0\376' >> logo.bin; "
            'echo "From the submodule: $(cat vendor/lib/lib.txt)" > added.txt; '
            "test -s .env || rm added.txt; "
            'sleep 600 & echo $! > "$HOME/straggler.pid"',
        ),
        finish("Tidied them all."),
    )
)


class AwkwardRepo(Repo):
    def satisfy_hook(self):
        """The hook goes on running, and passes from now on."""
        (self.path / ".git/hook-passes").touch()

    def assert_untouched(self):
        assert self.git("log", "-1", "--format=%s") == "On the feature branch"
        self._assert_checkout(_BEFORE)

    def assert_landed(self, reviewed_patch):
        """`reviewed_patch` is the whole change as a git patch, in bytes."""
        assert self.git("log", "-1", "--format=%s", "HEAD^") == "On the feature branch"
        assert self.git("log", "-1", "--format=%an, %cn") == "Test user, Test user"
        assert (self.path / ".git/hook-passed").exists()
        plain = ("--no-ext-diff", "--binary", "-M", "--src-prefix=a/", "--dst-prefix=b/")
        landed = self.git("-c", "core.quotePath=false", "diff", *plain, "HEAD^", "HEAD")
        assert landed == reviewed_patch.decode(errors="surrogateescape").rstrip("\n")
        self._assert_checkout(_BEFORE | CHANGED)
        assert self.git("worktree", "list", "--porcelain").count("worktree ") == 1
        assert not is_running(int((Path.home() / "straggler.pid").read_text()))

    def _assert_checkout(self, committed):
        for name, content in (committed | _USERS).items():
            path = self.path / name
            assert (path.read_bytes() if path.exists() else None) == content, name
        assert self.git("status", "--porcelain") == " M notes.txt"
        assert self.git("branch", "--format=%(HEAD)%(refname:short)") == "*feature\n main"
        assert self.read("vendor/lib/lib.txt") == "shared\n"
        assert list((self.path / ".git").rglob("*.lock")) == []


def awkward_repo(path):
    """The submodule's origin is made beside `path`."""
    library = Repo.create(path.with_name(f"{path.name}-lib"), {"lib.txt": "shared\n"})
    repo = AwkwardRepo.create(path, {"README.md": "# Awkward\n"})
    repo.git("switch", "--quiet", "--create", "feature")
    local = ("-c", "protocol.file.allow=always")
    repo.git(*local, "submodule", "--quiet", "add", str(library.path), "vendor/lib")
    repo.commit("On the feature branch", _BEFORE)
    repo.write(_USERS)
    repo.git("config", "diff.external", "echo external diff")
    repo.git("config", "diff.noprefix", "true")
    folder = shlex.quote(str(repo.path / ".git"))
    install_hook(
        repo,
        "pre-commit",
        f"[ -e {folder}/hook-passes ] || {{ echo '{HOOK_COMPLAINT}' >&2; exit 1; }}\n"
        f"touch {folder}/hook-passed",
    )
    return repo


def install_hook(repo, name, script):
    repo.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (repo.path / ".git/hooks" / name).chmod(0o755)


def is_running(pid):
    """A zombie is not: in a container, nothing may ever collect it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return subprocess.run(["sh", "-c", f"kill -0 {pid}"], capture_output=True).returncode == 0
