"""How each kind of project installs its dependencies, and what to say of those that cannot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

NODE_MANAGERS = ("pnpm", "npm", "bun", "yarn")


@dataclass(frozen=True)
class Driver:
    # Any one of these files at the top of the worktree.
    markers: tuple[str, ...]
    package_manager: str
    command: str
    # How packages are kept from running their own code while they install, if they can be.
    script_suppression: Literal["flag", "env", "unavailable", "unverified"]
    variables: Mapping[str, str] = field(default_factory=dict)


# The first match wins.
DRIVERS = (
    Driver(
        ("pnpm-lock.yaml",),
        "pnpm",
        "pnpm install --frozen-lockfile --prefer-offline --ignore-scripts",
        "flag",
    ),
    Driver(
        ("package-lock.json",),
        "npm",
        "npm ci --prefer-offline --no-audit --no-fund --ignore-scripts",
        "flag",
    ),
    Driver(
        ("bun.lock", "bun.lockb"), "bun", "bun install --frozen-lockfile --ignore-scripts", "flag"
    ),
    # Newer Yarn refuses the flag, and the two generations read different variables.
    Driver(
        ("yarn.lock",),
        "yarn",
        "yarn install --frozen-lockfile",
        "env",
        {"YARN_ENABLE_SCRIPTS": "false", "YARN_IGNORE_SCRIPTS": "true"},
    ),
    Driver(("uv.lock",), "uv", "uv sync --frozen", "unavailable"),
    Driver(("poetry.lock",), "poetry", "poetry install --no-interaction", "unavailable"),
    Driver(("Cargo.lock", "Cargo.toml"), "cargo", "cargo build --locked", "unavailable"),
    Driver(("go.mod",), "go", "go mod download", "unverified"),
    Driver(("pom.xml",), "maven", "mvn -q -B -DskipTests dependency:go-offline", "unverified"),
    Driver(("global.json", "Directory.Build.props"), "dotnet", "dotnet restore", "unverified"),
    Driver(("Gemfile.lock",), "bundler", "bundle install", "unverified"),
    Driver(
        ("composer.lock",),
        "composer",
        "composer install --no-interaction --prefer-dist",
        "unverified",
    ),
    Driver(("mix.lock",), "mix", "mix deps.get", "unverified"),
)
_AS_CODE = {
    ("flake.nix", "shell.nix"): "Nix describes this project's tools: run commands through "
    "`nix develop -c` or `nix-shell --run`.",
    (".devcontainer/devcontainer.json",): "A dev container describes this project's tools, "
    "so some may be missing here.",
}
_NO_DRIVER = {
    ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"): (
        "Gradle fetches what this project needs on its first build."
    ),
    ("CMakeLists.txt", "meson.build", "configure.ac", "Makefile"): (
        "This project builds with the tools and libraries that are on the machine."
    ),
}
_PYTHON = ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile")


def driver_for(folder: Path) -> Driver | None:
    return next((driver for driver in DRIVERS if _has(folder, driver.markers)), None)


def as_code_advice(folder: Path) -> str | None:
    return next((advice for markers, advice in _AS_CODE.items() if _has(folder, markers)), None)


def advice_for(folder: Path) -> str:
    if _has(folder, _PYTHON):
        return "This Python project has no uv.lock or poetry.lock."
    others = (advice for markers, advice in _NO_DRIVER.items() if _has(folder, markers))
    return as_code_advice(folder) or next(others, "No lock file that Council knows is here.")


def _has(folder: Path, names: tuple[str, ...]) -> bool:
    return any((folder / name).is_file() for name in names)
