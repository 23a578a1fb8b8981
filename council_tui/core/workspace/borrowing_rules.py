"""What a worktree gets from the checkout beyond its commit, going by names and contents."""

import re
from collections.abc import Collection
from typing import Literal

from council_tui.core.domain.key_redaction import looks_secret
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
_SECRET_WORD = re.compile(r"secret|credential|passw|private|apikey|(^|[^a-z])(creds|keys?|token)\b")
_SETTINGS_WORD = re.compile(
    r"setting|config|(^|[^a-z])(local|conf|env|environment|overrides?|prod|production)([^a-z]|$)"
)
# A name such as DB_PASS, with whatever a language puts before a value, and then a literal.
_SECRET_VALUE = re.compile(
    r"""(secret\w{0,30}|pass(word|wd|phrase)?|pwd|token|api_?key|_key)['"\]]{0,2}"""
    r"""([ \t]*(:[ \t]*\w+[ \t]*=|:=|=>|[:=])|[ \t])[ \t]*['"`][^'"`\s]{4,}['"`]"""
    r"|PRIVATE KEY-----|://[^/\s:@]{1,200}:[^/\s@]{1,200}@",
    re.IGNORECASE,
)
# The end of a source's name, and those of the files that are made from it.
_MADE_FROM = (
    (r"\.[cm]?tsx?|\.coffee", r"\.[cm]?js|\.d\.[cm]?ts"),
    (r"\.pyx|\.y|\.l|\.rl", r"(\.tab)?\.(c|cpp|h)"),
    (r"\.peg(js|gy)|\.ne", r"\.[jt]s"),
    (r"\.s[ac]ss|\.less", r"\.css"),
    (r"\.graphql|\.gql", r"\.(generated|graphql)\.tsx?"),
    (r"\.proto", r"[._](pb2?|pb2_grpc|grpc\.pb|grpc_pb)\.[\w.]+"),
    (r"\.in", r""),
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
    is_settings = _SETTINGS_WORD.search(words) and not name.endswith((".h", ".hpp", ".d.ts"))
    is_secret = _SECRET_WORD.search(words.replace("_", " "))
    return bool(_SOURCE.search(name)) and not (is_settings or is_secret)


def holds_a_secret(text: str) -> bool:
    return _SECRET_VALUE.search(text) is not None


def looks_generated(name: str, text: str, beside: Collection[str]) -> bool:
    by_itself = _GENERATED_NAME.search(name) or _GENERATED_BANNER.search(text[:1000])
    return bool(by_itself) or any(is_made_from(name, each) for each in beside)


def is_made_from(path: str, source: str) -> bool:
    """As `a.js` is from `a.ts` beside it, and `a_pb2.py` from `a.proto` anywhere."""
    if source.endswith(".proto"):
        path, source = path.rpartition("/")[2], source.rpartition("/")[2]
    for ending, made in _MADE_FROM:
        if found := re.fullmatch(f"(.+?)(?:{ending})", source):
            return re.fullmatch(f"{re.escape(found[1])}(?:{made})", path) is not None
    return False


def is_private(name: str) -> bool:
    """Of a file in a borrowed folder: it looks like settings, a secret or data, and stays out."""
    return (looks_secret(name) and not _SOURCE.search(name)) or bool(_DATA.search(name.lower()))
