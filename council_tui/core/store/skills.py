"""Skills: folders with a `SKILL.md`, whose text joins the prompt of a role that lists them."""

import re
from collections.abc import Collection
from pathlib import Path

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.inspection import Skill
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.text import clean

_MAX_BYTES = 32_768
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---(\n|\Z)", re.DOTALL)
_LISTED = sorted({name for role in ROLES.values() for name in role.skills})


def find_skills(project: Path, trusted: Collection[str]) -> list[Skill]:
    """Of those with one name, the first that is enabled counts."""
    home = Path.home()
    places = project / ".agents", home / ".agents", home / ".pi" / "agent"
    return [
        Skill(name=name, path=str(path), enabled=bool(number) or name in trusted)
        for number, place in enumerate(places)
        if (place / "skills").is_dir()
        for name in _LISTED
        if (path := place / "skills" / name / "SKILL.md").is_file()
    ]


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
