"""Telling a writer's own files from caches and build output, among those that git ignores."""

import re
from collections.abc import Collection

from council_tui.core.workspace.borrowing_rules import (
    ENVIRONMENT_MARKS,
    LOCK_FILES,
    folder_kind,
    is_private,
    looks_generated,
)

_CACHE_FOLDER = re.compile(
    r"__pycache__|htmlcov|lcov-report|CMakeFiles|_site|storybook-static|playwright-report"
    r"|\.([\w.-]*cache|git|next|nuxt|svelte-kit|turbo|vite|gradle|hypothesis|nyc_output|angular)"
)
# Only a tool makes a folder that holds one of these.
_TOOL_MARKS = {
    *ENVIRONMENT_MARKS,
    *("CACHEDIR.TAG", "CMakeCache.txt", "build.ninja", ".buildinfo", "lcov.info", "maven-status"),
    *(".rustc_info.json", "coverage-final.json", "project.assets.json"),
}
_CODE = re.compile(
    r"\.(pyi?|pyx|[cm]?[jt]sx?|vue|svelte|go|rs|c|cc|cpp|cxx|h|hpp|m|mm|java|kts?|scala|groovy|cs"
    r"|fs|rb|php|swift|dart|exs?|erl|hs|ml|clj|lua|pl|r|jl|zig|nim|s?css|less|sql|proto|graphql"
    r"|(ba|z)?sh|ps1|cmake|mk|tf)$|^(makefile|dockerfile)$",
    re.IGNORECASE,
)
# Tools write as many of these as people do.
_RESOURCE = re.compile(r"\.(json|ya?ml|toml|ini|cfg|xml|html?|txt|md|j2|tmpl|svg)$", re.IGNORECASE)
_COMPILED_FROM = {
    **dict.fromkeys((".js", ".mjs", ".cjs"), (".ts", ".tsx", ".mts", ".cts", ".jsx", ".js")),
    **dict.fromkeys((".c", ".cpp", ".h"), (".pyx", ".y", ".l")),
    ".css": (".scss", ".sass", ".less", ".css"),
}
_HASHED_NAME = re.compile(r"[.-](?=[a-zA-Z_]*\d)\w{8,}\.(m?js|css)$")
_LONGEST_TYPED_LINE = 1000


def is_a_tools_folder(path: str, inside: Collection[str]) -> bool:
    is_cache = _CACHE_FOLDER.fullmatch(path.rpartition("/")[2])
    return bool(is_cache or _TOOL_MARKS & {*inside} or folder_kind(path, ()) == "dependencies")


def may_be_source(name: str) -> bool:
    is_text = _CODE.search(name) or _RESOURCE.search(name)
    return bool(is_text) and not (is_private(name) or name in LOCK_FILES)


def is_source(path: str, text: str, project_names: Collection[str], changed_text: str) -> bool:
    """Of a file that a command made. `project_names` are those of the files that git has."""
    *_, folder, name = f"/{path}".split("/")
    if not _CODE.search(name):
        return name in changed_text and name not in project_names
    is_minified = max(map(len, text.split("\n"))) > _LONGEST_TYPED_LINE
    if is_minified or _HASHED_NAME.search(name) or looks_generated(name, text, ()):
        return False
    stem = name.rpartition(".")[0] or name
    if re.search(rf"{re.escape(folder)}[./]{re.escape(stem)}\b", changed_text):
        return True
    twins = (stem + ending for ending in _COMPILED_FROM.get(name.removeprefix(stem), ()))
    return "sourceMappingURL=" not in text and not any(twin in project_names for twin in twins)
