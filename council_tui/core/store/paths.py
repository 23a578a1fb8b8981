"""Where things are kept."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from council_tui.core.domain.errors import ConfigError, WorkspaceError
from council_tui.core.store import platform


@dataclass(frozen=True)
class Paths:
    # The folder that the user started in, and the top level of its repository.
    cwd: Path
    top: Path
    data: Path
    # This workspace's own folder under `data`.
    home: Path
    config: Path
    config_is_named: bool
    compositions: Path
    state: Path
    worktrees: Path

    @property
    def streams(self) -> Path:
        return self.data / "observability"

    def stream(self, execution_id: str) -> Path:
        return self.streams / f"{execution_id}.jsonl"


def expand_home(path: str | Path) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise ConfigError(f"The ~ in {path} is nobody's home. Write the path in full.") from None


def locate(
    environ: Mapping[str, str],
    cwd: str | Path | None = None,
    config: str | Path | None = None,
    state: str | Path | None = None,
) -> Paths:
    """Arguments beat variables, which beat defaults."""

    def variable(name: str) -> str:
        return environ.get(f"EXPERT_COUNCIL_{name}", "").strip()

    start = expand_home(cwd or variable("WORKSPACE") or ".")
    advice = "Name the project to work on with --cwd."
    try:
        start = start.resolve()
        if not start.is_dir():
            raise WorkspaceError(f"{start} is not a folder. {advice}")
        top = next((each for each in (start, *start.parents) if (each / ".git").exists()), start)
    except (OSError, RuntimeError) as error:
        raise WorkspaceError(f"The folder {start} cannot be opened: {error}. {advice}") from None

    def path(given: str | Path | None, default: Path) -> Path:
        return start / expand_home(given) if given else default

    data = path(variable("DATA_DIR"), platform.data_directory())
    digest = hashlib.sha256(os.fsencode(os.path.normcase(top))).hexdigest()[:20]
    home = data / "workspaces" / digest
    config = config or variable("CONFIG")
    worktrees = path(variable("WORKTREES"), platform.temporary_directory())
    return Paths(
        cwd=start,
        top=top,
        data=data,
        home=home,
        config=path(config, data / "council-config.json"),
        config_is_named=bool(config),
        compositions=path(variable("COMPOSITIONS"), data / "council-compositions.json"),
        state=path(state or variable("STATE"), home / "state.json"),
        worktrees=worktrees / f"expert-council-worktrees-{platform.user_tag()}",
    )
