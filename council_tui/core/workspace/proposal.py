"""Guessing a project's test command from its files. A person confirms it before it is run."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from council_tui.core.domain.errors import ConfigError
from council_tui.core.store.bounded import read_bounded
from council_tui.core.store.files import read_object
from council_tui.core.workspace.drivers import NODE_MANAGERS, driver_for, interpreter_in

_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pom.xml": "mvn -q test",
    "gradlew": "./gradlew test",
    "mix.exs": "mix test",
    ".rspec": "bundle exec rspec",
    "phpunit.xml*": "vendor/bin/phpunit",
    "*.sln": "dotnet test",
}
_PYTHON_TESTS = ("pytest.ini", "conftest.py", "test_*.py", "test*/test_*.py", "test*/*/test_*.py")


def propose_check(folder: Path) -> str | None:
    known = (command for pattern, command in _BY_FILE.items() if any(folder.glob(pattern)))
    return _node(folder) or next(known, None) or _python(folder) or _make(folder)


def _node(folder: Path) -> str | None:
    with suppress(ConfigError):
        scripts = read_object(folder / "package.json").get("scripts")
        script = scripts.get("test") if isinstance(scripts, dict) else None
        # `npm init` writes one that only fails.
        if script and "no test specified" not in str(script):
            driver = driver_for(folder)
            manager = driver.package_manager if driver else "npm"
            return f"{manager if manager in NODE_MANAGERS else 'npm'} run test"
    return None


def _python(folder: Path) -> str | None:
    if not any(any(folder.glob(pattern)) for pattern in _PYTHON_TESTS):
        return None
    # By its full path, since a worktree has no virtual environment of its own.
    python = interpreter_in(folder)
    return f"{shlex.quote(str(python))} -m pytest -q" if python else "python3 -m pytest -q"


def _make(folder: Path) -> str | None:
    with suppress(OSError):
        rules = read_bounded(folder / "Makefile", max_mib=16)
        if target := re.search(rb"^(test|check) *:(?!=)", rules, re.MULTILINE):
            return f"make {target[1].decode()}"
    return None
