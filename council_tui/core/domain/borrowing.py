"""What a worktree gets from the checkout beyond its commit, going by names and contents."""

import re
from collections.abc import Collection
from typing import Literal

from council_tui.core.domain.keys import looks_secret
from council_tui.core.domain.record import Stored

Kind = Literal["dependencies", "build", "generated", "compiled", "lock", "toolchain", "included"]
KIND_NAMES: dict[Kind, str] = {
    "dependencies": "dependencies",
    "build": "build output",
    "generated": "generated source",
    "compiled": "compiled module",
    "lock": "lock file",
    "toolchain": "toolchain",
    "included": "from .worktreeinclude",
}


class Borrowed(Stored):
    """A file, link or folder of the checkout that git does not track."""

    # From the top of the repository.
    path: str
    kind: Kind
    is_folder: bool = False
    # False if the user has switched it off.
    on: bool = True

    def holds(self, path: str) -> bool:
        return path == self.path or path.startswith(f"{self.path}/")


# A folder that holds one of these is an installed environment, whatever it is called.
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
VERSION_PINS = (
    *(".python-version", ".node-version", ".nvmrc", ".ruby-version", ".java-version"),
    *(".go-version", ".tool-versions", ".sdkmanrc", "rust-toolchain", "rust-toolchain.toml"),
    *("mise.toml", ".mise.toml"),
)
_DEPENDENCY_FOLDERS = re.compile(
    r"(^|/)(node_modules|bower_components|jspm_packages|vendor|vendor/bundle|Pods|\.?venv"
    r"|__pypackages__|\.pixi|\.tox|\.nox|\.eggs|[^/]+\.(egg|dist)-info|\.dart_tool|elm-stuff"
    r"|\.yarn/(cache|unplugged|releases|plugins|sdks)|lua_modules|renv/library)$"
)
_BUILD_FOLDERS = {"target", "dist", "build", "dist-newstyle", ".stack-work", ".svelte-kit", ".nuxt"}
_GENERATED_FOLDERS = {"generated", "__generated__", "_generated", ".generated", "gen"}
# These names mean many things, so they count only beside the manifest of a tool that makes them.
_BY_MANIFEST: dict[str, dict[str, Kind]] = {
    "package.json": dict.fromkeys(("lib", "out", "es", "esm", "cjs", "umd", "types"), "build"),
    "mix.exs": {"deps": "dependencies", "_build": "build"},
    "rebar.config": {"_build": "build"},
    "dune-project": {"_build": "build", "_opam": "dependencies"},
    "Package.swift": {".build": "build"},
    "build.zig": {".zig-cache": "build", "zig-out": "build"},
    "CMakeLists.txt": dict.fromkeys(("_build", "out", "cmake-build-debug"), "build"),
    "meson.build": dict.fromkeys(("_build", "builddir"), "build"),
    "Makefile": {"bin": "build", "deps": "dependencies"},
    ".csproj": {"bin": "build", "obj": "build"},
    ".fsproj": {"bin": "build", "obj": "build"},
}
LOCK_FILES = (
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
    *("bun.lockb", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "Cargo.lock", "go.sum"),
    *("Gemfile.lock", "composer.lock", "mix.lock", "pubspec.lock", "Package.resolved"),
)
_DEPENDENCY_FILES = re.compile(r"(^|/)(\.pnp\.(c?js|loader\.mjs|data\.json)|install-state\.gz)$")
_COMPILED = re.compile(r"\.(so(\.\d+)*|pyd|dylib|dll|node|wasm|bundle|jnilib|a)$")
_SOURCE = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|go|rs|c|cc|cpp|h|hpp|java|kt|cs|rb|php|swift|dart|ex|erl|css)$"
)
_GENERATED_NAME = re.compile(
    r"^_*(version|about|build_?info|revision|parsetab|lextab)_*\.|^zz_|\.d\.[cm]?ts$"
    r"|[._-](pb2?|pb2_grpc|gen|generated|g|freezed|min|bundle)\.",
    re.IGNORECASE,
)
_GENERATED_BANNER = re.compile(r"generated|do not (edit|modify|change)", re.IGNORECASE)
_PERSONAL_NAME = re.compile(
    r"(^|[^a-z])(local|settings?|conf|configs?|configuration|env|environment|secrets?|private"
    r"|creds|credentials?|passwords?|(api)?keys?|token|overrides?|prod|production)([^a-z]|$)"
)
_SECRET_VALUE = re.compile(
    r"""(secret|passw(or)?d|token|api_?key|private_?key|_key)['"]?\s*[:=]\s*['"][^'"\s]{8,}['"]"""
    r"|PRIVATE KEY-----|://[^/\s:@]{1,200}:[^/\s@]{1,200}@",
    re.IGNORECASE,
)
_DATA = re.compile(r"\.(db|sqlite3?|csv|tsv|parquet|dump|bak|log|tfstate|tfvars)$|^pip\.conf$")


def folder_kind(path: str, beside: Collection[str]) -> Kind | None:
    """`beside` has the names of the tracked files in the folder that holds it."""
    name = path.rpartition("/")[2]
    if _DEPENDENCY_FOLDERS.search(path):
        return "dependencies"
    if name in _BUILD_FOLDERS:
        return "build"
    if name in _GENERATED_FOLDERS:
        return "generated"
    kinds = (
        named[name]
        for manifest, named in _BY_MANIFEST.items()
        if name in named and any(each.endswith(manifest) for each in beside)
    )
    return next(kinds, None)


def file_kind(path: str, beside: Collection[str]) -> Kind | None:
    """What its name alone settles. A source file takes `may_be_generated` and its text."""
    name = path.rpartition("/")[2]
    if _DEPENDENCY_FILES.search(path):
        return "dependencies"
    if name in VERSION_PINS and "mise" not in name:
        return "toolchain"
    if name in LOCK_FILES and beside:
        return "lock"
    return "compiled" if _COMPILED.search(name) and beside else None


def may_be_generated(name: str) -> bool:
    """A source file that is not named like someone's own settings. A C `config.h` is built."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
    is_personal = _PERSONAL_NAME.search(words) and not name.endswith((".h", ".hpp", ".d.ts"))
    return bool(_SOURCE.search(name)) and not is_personal


def holds_a_secret(text: str) -> bool:
    return _SECRET_VALUE.search(text) is not None


def looks_generated(name: str, text: str, beside: Collection[str]) -> bool:
    by_itself = _GENERATED_NAME.search(name) or _GENERATED_BANNER.search(text[:1000])
    return bool(by_itself) or any(is_made_from(name, each) for each in beside)


def is_made_from(name: str, source: str) -> bool:
    """As `a.js` is from `a.ts`, `a_pb2.py` from `a.proto` and `a.h` from `a.h.in`."""
    is_source = re.search(r"\.([cm]?tsx?|coffee|pyx|proto|in|y|l|rl|peg(js|gy)|ne|scss)$", source)
    stem = re.sub(r"_(pb2?|pb2_grpc|grpc|grpc_pb)$", "", name.partition(".")[0])
    return bool(is_source and stem) and stem == source.partition(".")[0]


def is_private(name: str) -> bool:
    """Of a file in a borrowed folder: it looks like settings, a secret or data, and stays out."""
    return (looks_secret(name) and not _SOURCE.search(name)) or bool(_DATA.search(name.lower()))
