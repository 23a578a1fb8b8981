"""What a confined command may do, in terms that no platform owns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path


class Access(Enum):
    READ = auto()
    WRITE = auto()
    # It can be written, but the real folder does not change.
    THROWAWAY = auto()
    HIDDEN = auto()
    # Everybody's temporary files and sockets. It is hidden where the platform can do that.
    SHARED = auto()


@dataclass(frozen=True)
class Bounds:
    # By real path. The nearest rule holds, and without one a path can only be read.
    rules: Mapping[Path, Access]
    # Holds "private", for $TMPDIR, and "shared", to take the place of /tmp.
    scratch: Path
    # Shown in place of a hidden file.
    stand_in: Path
    network: bool
    # What is shown at a path, where that is not what the machine has there. Linux only.
    sources: Mapping[Path, Path] = field(default_factory=dict)
    # For a path whose source only lies under it: the folder that takes what is written there.
    layers: Mapping[Path, Path] = field(default_factory=dict)
    # The command is the sandbox's first process, which nothing inside can kill.
    as_init: bool = False

    def access_to(self, path: Path) -> Access:
        ruled = (each for each in (path, *path.parents) if each in self.rules)
        return self.rules.get(next(ruled, path), Access.READ)

    def source_of(self, path: Path) -> Path:
        moved = next((each for each in (path, *path.parents) if each in self.sources), None)
        return self.sources[moved] / path.relative_to(moved) if moved else path

    def outermost_first(self) -> list[tuple[Path, Access]]:
        return sorted(self.rules.items(), key=lambda rule: rule[0].parts)
