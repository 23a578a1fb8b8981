"""Skills: folders with a `SKILL.md`, whose text joins the prompt of a role that lists them."""

import re
from collections.abc import Collection
from pathlib import Path

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.record import Record
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.text import clean


class Skill(Record):
    name: str
    path: str
    # A project's skill needs its name in `security.trustedSkills`.
    enabled: bool


_MAX_BYTES = 32_768
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---(\n|\Z)", re.DOTALL)
_LISTED = sorted({name for role in ROLES.values() for name in role.skills})


def find_skills(project: Path, home: Path, trusted: Collection[str]) -> list[Skill]:
    """Of those with one name, the first that is enabled counts."""
    projects = [project / name for name in (".agents", ".pi", ".claude")]
    users = [home / name for name in (".agents", ".pi/agent", ".claude")]
    return [
        Skill(name=name, path=str(path), enabled=place in users or name in trusted)
        for place in dict.fromkeys(projects + users)
        if (place / "skills").is_dir()
        for name in _LISTED
        if (path := place / "skills" / name / "SKILL.md").is_file()
        # Trust is by name, in every project, so a link must not pass off any file as a skill.
        if place in users or path.resolve().name == path.name or _is_shared(path, project)
    ]


def _is_shared(link: Path, project: Path) -> bool:
    target = link.resolve()
    return target.suffix == ".md" and target.is_relative_to(project)


def skill_text(skill: Skill) -> str:
    try:
        with Path(skill.path).open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ConfigError(f"The skill {skill.path} was left out. Shorten it to 32 KiB.")
        return _FRONT_MATTER.sub("", clean(content.decode("utf-8-sig"))).strip()
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise ConfigError(f"The skill {skill.path} was left out: {cause}.") from None
