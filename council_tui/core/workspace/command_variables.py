"""Choosing the environment variables of an expert's command, or of the check.

It inherits some of the user's, `Toolchain` points them at the worktree's programs, and Council adds
a few of its own. A sandbox then moves the home and temporary folders, in `sandbox/session.py`.
"""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.store.paths import Paths
from council_tui.core.workspace.git.command import LOCATION_VARIABLES
from council_tui.core.workspace.side_folder import Borrowing
from council_tui.core.workspace.worktrees import CHECK

_VARIABLES = re.compile(
    # The system, the locale and trusted certificates.
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TEMP|TMP|TMPDIR|XDG_\w+_(HOME|DIRS)"
    r"|USERPROFILE|(LOCAL)?APPDATA|SYSTEM(ROOT|DRIVE)|COMSPEC|PATHEXT|PROGRAM(FILES|DATA)"
    r"|(NIX_)?SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|(HTTPS?|ALL|NO)_PROXY"
    r"|GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|SSL_CAINFO|EXEC_PATH|CEILING_DIRECTORIES|CONFIG_NOSYSTEM)"
    # Version managers.
    r"|(PYENV|RBENV|NODENV|GOENV|JENV|PLENV)_(ROOT|VERSION)|NVM_(DIR|BIN|INC)|VOLTA_HOME"
    r"|FNM_(DIR|MULTISHELL_PATH)|ASDF_(DIR|DATA_DIR|CONFIG_FILE|\w+_VERSION)|SDKMAN_DIR"
    r"|MISE_(\w+_DIR|\w+_VERSION|TRUSTED_CONFIG_PATHS)|CONDA_(PREFIX|DEFAULT_ENV|EXE)"
    r"|HOMEBREW_(PREFIX|CELLAR)|NIX_(PATH|PROFILES|CC|BINTOOLS|CFLAGS_COMPILE|LDFLAGS|LD\w*)"
    r"|NIX_(CC|BINTOOLS|PKG_CONFIG)_WRAPPER_\w+|LOCALE_ARCHIVE"
    # Languages.
    r"|VIRTUAL_ENV|PYTHON(PATH|HOME|USERBASE|UTF8)|WORKON_HOME|POETRY_(HOME|VIRTUALENVS_\w+)"
    r"|(PIP|UV)_((EXTRA_)?INDEX_URL|DEFAULT_INDEX|CERT|FIND_LINKS|CACHE_DIR|NATIVE_TLS)"
    r"|UV_PYTHON(_INSTALL_DIR)?|NODE_(PATH|OPTIONS)|NPM_CONFIG_(REGISTRY|CACHE|PREFIX|CAFILE)"
    r"|PNPM_HOME|COREPACK_(HOME|NPM_REGISTRY)|BUN_INSTALL|DENO_DIR|YARN_CACHE_FOLDER"
    r"|PLAYWRIGHT_BROWSERS_PATH|CHROME_(BIN|PATH)|GO(ROOT|PATH|BIN|FLAGS|CACHE|MODCACHE|TOOLCHAIN)"
    r"|GO(111MODULE|PROXY|PRIVATE|NOSUMDB|SUMDB|EXPERIMENT)|CGO_\w+|CARGO_HOME|RUSTC_WRAPPER"
    r"|RUSTUP_(HOME|TOOLCHAIN|AUTO_INSTALL)|RUST(DOC)?FLAGS|(JAVA|JDK|M2|MAVEN|GRADLE|KOTLIN)_HOME"
    r"|GRADLE_USER_HOME|CLASSPATH|ANDROID_(HOME|SDK_ROOT|NDK_HOME)|DOTNET_ROOT|NUGET_PACKAGES"
    r"|GEM_(HOME|PATH|ROOT)|RUBYLIB|BUNDLE_PATH|(COMPOSER|MIX|HEX)_HOME|PERL5LIB|LUA_C?PATH"
    r"|R_(HOME|LIBS\w*)|OPAM_SWITCH_PREFIX|CAML_LD_LIBRARY_PATH|PUB_CACHE|FLUTTER_ROOT"
    # Compilers.
    r"|CC|CXX|FC|AR|(C|CXX|CPP|LD)FLAGS|(C_INCLUDE_|CPLUS_INCLUDE_|C|LIBRARY_|PKG_CONFIG_)PATH"
    r"|(DY)?LD_LIBRARY_PATH|CMAKE_PREFIX_PATH|SDKROOT|DEVELOPER_DIR|CUDA_(HOME|PATH)|VCPKG_ROOT",
    re.IGNORECASE,
)
# A name and password, a query, or a part of the path that is long and opaque, as a token is.
_LOGIN_IN_URL = re.compile(
    r"(?<=://)[^/\s]*@|\?[^\s\"'<]*|(?<=/)(?=[\w-]*[A-Z0-9])(?=[\w-]*[A-Za-z])[\w-]{16,}(?=/)"
)
_URL = re.compile(r"://[^\s\"'<]+")
_OTHER_LOGIN = re.compile(r"^[^/\s:]+:[^/\s]+@|(?i:token|secret|passw\w*|key)=")
# A build folder that these name is the checkout's own, and shared with it.
SHARED_BUILD_VARIABLES = ("CARGO_TARGET_DIR", "UV_PROJECT_ENVIRONMENT", "MIX_BUILD_PATH")
_PROGRAMS = "Scripts" if os.name == "nt" else "bin"
# Few, since a project's tests may depend on any variable, as some do on NO_COLOR.
_NON_INTERACTIVE = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true"}
# What the project's own Python and Node load as they start.
STARTUP = Path(__file__).parent / "commands" / "startup"


def inherited_variables(
    environ: Mapping[str, str], guard: KeyGuard, only: Collection[str] | None
) -> dict[str, str]:
    """Never a key. With `only`, just those and the toolchain's."""
    return {
        name: value
        for name, value in guard.without_keys(environ).items()
        if name not in LOCATION_VARIABLES
        if only is None or name in only or is_toolchain_variable(name, value)
    }


def with_councils_own(
    given: Mapping[str, str], paths: Paths, cwd: Path, shown_at: Path
) -> dict[str, str]:
    """`shown_at` is where the command sees `cwd`."""
    variables = {**given, **_NON_INTERACTIVE, "PWD": str(shown_at)}
    bases = paths.worktree_folders
    worktree = next((each for each in (cwd, *cwd.parents) if each.parent in bases), None)
    if not (worktree and worktree.name.endswith(f"-{CHECK}")):
        # Bytecode would join the change in a repository that does not ignore it.
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
    if worktree and shown_at == cwd:
        # Python is to import from the worktree whatever it would from the checkout.
        variables["PYTHONPATH"] = with_startup(variables.get("PYTHONPATH", ""))
        variables["COUNCIL_REDIRECT_FROM"] = str(paths.top)
        variables["COUNCIL_REDIRECT_TO"] = str(worktree)
    return variables


def with_startup(python_path: str) -> str:
    others = [
        each for each in python_path.split(os.pathsep) if python_path and each != str(STARTUP)
    ]
    return os.pathsep.join([str(STARTUP), *others])


def is_toolchain_variable(name: str, value: str) -> bool:
    return _VARIABLES.fullmatch(name) is not None and not has_login(value)


def has_login(text: str) -> bool:
    return without_login(text) != text or _OTHER_LOGIN.search(text) is not None


def without_login(text: str) -> str:
    return _URL.sub(lambda url: _LOGIN_IN_URL.sub("", url[0]), text)


class Toolchain:
    """The installed environments that serve one folder of a worktree, or of the checkout."""

    def __init__(self, checkout: Path, root: Path, subfolder: str, borrowing: Borrowing) -> None:
        self._checkout, self._root, self._borrowing = checkout, root, borrowing
        self.shown_at = checkout if borrowing.at_checkout else root
        self._folders = [Path(subfolder), *Path(subfolder).parents]

    def variables(self, given: Mapping[str, str], *, may_install: bool = False) -> dict[str, str]:
        found = {n: self._moved(v) for n, v in given.items() if n not in SHARED_BUILD_VARIABLES}
        first = [each / "node_modules/.bin" for each in self._folders]
        programs = [str(self.shown_at / each) for each in first if self.on_disk(each).is_dir()]
        if venv := self.virtual_environment(given):
            found["VIRTUAL_ENV"] = str(self.shown_at / venv)
            programs.insert(0, str(self.shown_at / venv / _PROGRAMS))
        for folder in reversed(self._folders):
            # Bundler's own record of this is in a file that may hold logins.
            if self.on_disk(folder / "vendor/bundle").is_dir():
                found["BUNDLE_PATH"] = str(self.shown_at / folder / "vendor/bundle")
        found["PATH"] = os.pathsep.join(filter(None, [*programs, found.get("PATH", os.defpath)]))
        if may_install:
            return found
        # Otherwise these would try to bring what is borrowed up to date before they run anything.
        if venv and any(each.holds(venv.as_posix()) for each in self._borrowing.items):
            found["UV_NO_SYNC"] = "1"
        if any(self.on_disk(each / "node_modules/.pnpm").is_dir() for each in self._folders):
            found["pnpm_config_verify_deps_before_run"] = "false"
        return found

    def virtual_environment(self, given: Mapping[str, str]) -> Path | None:
        """From the top: the one that the user has active, the nearest, or the only one."""
        active = Path(given.get("VIRTUAL_ENV", ""))
        known = [Path(each.path) for each in self._borrowing.items if each.kind == "dependencies"]
        known = [each for each in known if self._is_venv(each)]
        wanted = [active.relative_to(self._checkout)] if self._checkout in active.parents else []
        for folder in self._folders:
            wanted += [folder / ".venv", folder / "venv", *(e for e in known if e.parent == folder)]
        return next(filter(self._is_venv, [*wanted, *known * (len(known) == 1)]), None)

    def on_disk(self, path: Path) -> Path:
        is_overlaid = any(map(path.is_relative_to, self._borrowing.overlaid))
        return (self._checkout if is_overlaid else self._root) / path

    def _is_venv(self, path: Path) -> bool:
        return self.on_disk(path / "pyvenv.cfg").is_file()

    def _moved(self, value: str) -> str:
        """A list of paths, with those in the checkout led to the worktree's own."""
        if self.shown_at == self._checkout or str(self._checkout) not in value:
            return value
        paths = ((each, Path(each)) for each in value.split(os.pathsep))
        return os.pathsep.join(
            str(inner)
            if path.is_relative_to(self._checkout)
            and (inner := self._root / path.relative_to(self._checkout)).exists()
            else text
            for text, path in paths
        )
