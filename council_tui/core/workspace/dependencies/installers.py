"""How each kind of project installs its dependencies, and what to say of those that cannot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

NODE_MANAGERS = ("pnpm", "npm", "bun", "yarn")


@dataclass(frozen=True)
class Installer:
    # Any one of these files at the top of the worktree.
    markers: tuple[str, ...]
    package_manager: str
    command: str
    # How packages are kept from running their own code while they install, if they can be.
    script_suppression: Literal["flag", "env", "unavailable", "unverified"]
    variables: Mapping[str, str] = field(default_factory=dict)


# The first match wins.
INSTALLERS = (
    Installer(
        ("pnpm-lock.yaml",),
        "pnpm",
        "pnpm install --frozen-lockfile --prefer-offline --ignore-scripts",
        "flag",
    ),
    Installer(
        ("package-lock.json",),
        "npm",
        "npm ci --prefer-offline --no-audit --no-fund --ignore-scripts",
        "flag",
    ),
    Installer(
        ("bun.lock", "bun.lockb"), "bun", "bun install --frozen-lockfile --ignore-scripts", "flag"
    ),
    # Newer Yarn refuses the flag, and the two generations read different variables.
    Installer(
        ("yarn.lock",),
        "yarn",
        "yarn install --frozen-lockfile",
        "env",
        {"YARN_ENABLE_SCRIPTS": "false", "YARN_IGNORE_SCRIPTS": "true"},
    ),
    Installer(("uv.lock",), "uv", "uv sync --frozen", "unavailable"),
    Installer(("poetry.lock",), "poetry", "poetry install --no-interaction", "unavailable"),
    Installer(("Cargo.lock", "Cargo.toml"), "cargo", "cargo build --locked", "unavailable"),
    Installer(("go.mod",), "go", "go mod download", "unverified"),
    Installer(("pom.xml",), "maven", "mvn -q -B -DskipTests dependency:go-offline", "unverified"),
    Installer(("global.json", "Directory.Build.props"), "dotnet", "dotnet restore", "unverified"),
    Installer(("Gemfile.lock",), "bundler", "bundle install", "unverified"),
    Installer(
        ("composer.lock",),
        "composer",
        "composer install --no-interaction --prefer-dist",
        "unverified",
    ),
    Installer(("mix.lock",), "mix", "mix deps.get", "unverified"),
)
_AS_CODE = {
    ("flake.nix", "shell.nix"): "Nix describes this project's tools: run commands through "
    "`nix develop -c` or `nix-shell --run`.",
    (".devcontainer/devcontainer.json",): "A dev container describes this project's tools, "
    "so some may be missing here.",
}
_NO_INSTALLER = {
    ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"): (
        "Gradle fetches what this project needs on its first build."
    ),
    ("CMakeLists.txt", "meson.build", "configure.ac", "Makefile"): (
        "This project builds with the tools and libraries that are on the machine."
    ),
}
_PYTHON = ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile")


def installer_for(folder: Path) -> Installer | None:
    return next((installer for installer in INSTALLERS if _has(folder, installer.markers)), None)


def as_code_advice(folder: Path) -> str | None:
    return next((advice for markers, advice in _AS_CODE.items() if _has(folder, markers)), None)


def advice_for(folder: Path) -> str:
    if _has(folder, _PYTHON):
        return "This Python project has no uv.lock or poetry.lock."
    others = (advice for markers, advice in _NO_INSTALLER.items() if _has(folder, markers))
    return as_code_advice(folder) or next(others, "No lock file that Council knows is here.")


def _has(folder: Path, names: tuple[str, ...]) -> bool:
    return any((folder / name).is_file() for name in names)
