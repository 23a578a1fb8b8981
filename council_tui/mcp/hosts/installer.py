"""Adding a package to its host, or taking it out, with the host's own commands."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from council_tui.core import CouncilError
from council_tui.core.domain.text import one_line
from council_tui.core.store.files import make_folder, using, write_atomically
from council_tui.mcp.hosts.packages import Package

_COMMAND_SECONDS = 120
# An older Pi would take the package and then fail to load it. Other hosts refuse the commands.
_OLDEST_PI = (1, 10)
_ABSENT = re.compile(r"not (found|installed|configured)|no matching|unknown market", re.IGNORECASE)


class Installer:
    def __init__(self, package: Package, environ: Mapping[str, str]) -> None:
        self._package, self._environ = package, environ
        self._program = shutil.which(package.program, path=environ.get("PATH", ""))

    def steps(self, *, remove: bool) -> list[str]:
        """What `install` or `remove` would do. Raises CouncilError if the host is not usable."""
        package = self._package
        if remove:
            runs = [f"run     {self._shown(each)}" for each in package.removing if self._program]
            return [*runs, f"delete  {package.folder}"]
        self._require_host()
        writes = [f"write   {package.folder / name}" for name in package.files]
        commands = (*package.clearing, *package.adding)
        return [*writes, *(f"run     {self._shown(each)}" for each in commands)]

    def install(self) -> None:
        for name, text in self._package.files.items():
            with using(path := self._package.folder / name):
                make_folder(path.parent)
                write_atomically(path, text)
        for arguments in self._package.clearing:
            self._run(arguments, may_be_absent=True)
        for arguments in self._package.adding:
            self._run(arguments)

    def remove(self) -> None:
        for arguments in self._package.removing if self._program else ():
            self._run(arguments, may_be_absent=True)
        with using(folder := self._package.folder):
            if folder.exists():
                shutil.rmtree(folder)

    def _require_host(self) -> None:
        package = self._package
        if self._program is None:
            raise CouncilError(f"{package.name} is not on PATH. Install it: {package.remedy}")
        if package.program == "pi":
            version = re.search(r"^(\d+)\.(\d+)\S*", self._run(["--version"]), re.MULTILINE)
            if version and (int(version[1]), int(version[2])) < _OLDEST_PI:
                raise CouncilError(f"Pi {version[0]} is too old. Update it: {package.remedy}")

    def _run(self, arguments: Sequence[str], *, may_be_absent: bool = False) -> str:
        assert self._program
        try:
            ended = subprocess.run(
                [self._program, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=self._environ,
                timeout=_COMMAND_SECONDS,
            )
            said = ended.stdout.decode(errors="replace")
            if not ended.returncode or (may_be_absent and _ABSENT.search(said)):
                return said
        except (OSError, subprocess.TimeoutExpired) as error:
            said = str(error)
        raise CouncilError(
            f"`{self._shown(arguments)}` failed: {one_line(said[-600:], 600)}\n"
            f"If this {self._package.name} is an old one, update it: {self._package.remedy}"
        )

    def _shown(self, arguments: Sequence[str]) -> str:
        return shlex.join([self._package.program, *arguments])
