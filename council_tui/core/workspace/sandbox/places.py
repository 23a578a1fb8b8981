"""The places that the sandbox hides, and those that build tools need. Names are under home."""

SHARED_FOLDERS = ("/tmp", "/var/tmp", "/run", "/var/run")
# What is under those and still needed: the programs of NixOS and Guix, and name resolution.
SYSTEM_PLACES = ("/run/current-system", "/run/booted-system", "/etc/resolv.conf")

CREDENTIALS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".terraform.d", ".vault-token"),
    *(".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli"),
    *(".pypirc", ".gem/credentials", ".pgpass", ".my.cnf", ".env", ".Xauthority", ".config/op"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".huggingface"),
    # Other agents' logins.
    *(".config/model-council", ".pi", ".codex", ".claude", ".claude.json", ".gemini"),
    *(".config/github-copilot", ".local/share/opencode"),
    *(".mozilla", ".config/google-chrome", ".config/chromium", "Library/Application Support"),
    # Keys are commonly exported in these, or typed.
    *(".profile", ".bash_profile", ".bashrc", ".zshenv", ".zprofile", ".zshrc", ".config/fish"),
    *(".bash_history", ".zsh_history", ".local/share/fish", ".python_history"),
)
# Hidden as well, except from an install, which may need a private registry.
REGISTRY_LOGINS = (
    *(".netrc", ".npmrc", ".yarnrc.yml", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".m2/settings-security.xml", ".bundle/config", ".config/composer", ".config/pypoetry"),
)

# Build tools take locks and keep notes in these, even when they download nothing.
TOOL_FOLDERS = (
    *(".cache", ".npm", ".cargo", "go/pkg", ".m2", ".gradle", ".nuget", ".dotnet", ".hex"),
    *(".mix", ".bundle", ".yarn", ".bun", ".local/share/pnpm", ".local/share/uv"),
)
# These variables say where such a folder is, if not in its usual place.
TOOL_VARIABLES = (
    *("XDG_CACHE_HOME", "CARGO_HOME", "GOCACHE", "GOMODCACHE", "GOPATH", "GRADLE_USER_HOME"),
    *("npm_config_cache", "NPM_CONFIG_CACHE", "UV_CACHE_DIR", "PNPM_HOME", "COREPACK_HOME"),
    *("NUGET_PACKAGES", "DENO_DIR", "HEX_HOME", "MIX_HOME"),
)
# These tools fail without a cache to write to, so they get an empty one where theirs is closed.
CACHE_VARIABLES = {
    "GOCACHE": ".cache/go-build",
    "UV_CACHE_DIR": ".cache/uv",
    "npm_config_cache": ".npm",
}
# What an install may write for good, by package manager.
DOWNLOAD_CACHES = {
    "pnpm": (".local/share/pnpm/store", ".cache/pnpm", "Library/pnpm/store"),
    "npm": (".npm",),
    "bun": (".bun/install/cache",),
    "yarn": (".cache/yarn", ".yarn/berry", "Library/Caches/Yarn"),
    "uv": (".cache/uv", ".local/share/uv/python"),
    "pip": (".cache/pip", "Library/Caches/pip"),
    "poetry": (".cache/pypoetry", "Library/Caches/pypoetry"),
    "cargo": (".cargo/registry", ".cargo/git"),
    "go": ("go/pkg/mod", "go/pkg/sumdb"),
    "maven": (".m2/repository",),
    "gradle": (".gradle/caches", ".gradle/wrapper"),
    "dotnet": (".nuget/packages",),
    "bundler": (".bundle/cache", ".gem/ruby", ".local/share/gem/ruby"),
    "composer": (".cache/composer", "Library/Caches/composer"),
    "mix": (".hex/packages",),
}
