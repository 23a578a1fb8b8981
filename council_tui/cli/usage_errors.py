"""Turning a command's arguments into a request, and their faults into the user's own terms."""

from itertools import takewhile, zip_longest
from typing import TypeVar

import typer
from pydantic import ValidationError
from typer.core import TyperGroup, TyperOption

from council_tui.core import CouncilError
from council_tui.core.domain.record import Record, problems

_R = TypeVar("_R", bound=Record)


def request_from(context: typer.Context, kind: type[_R], **parsed: object) -> _R:
    """Each parameter fills the field of the same name. Loose words are joined."""
    fields = {
        name: " ".join(value) if isinstance(value, list | tuple) else value
        for name, value in context.params.items()
        if name in kind.model_fields and value not in (None, [], ())
    }
    try:
        return kind.model_validate(fields | parsed)
    except ValidationError as error:
        typed = {
            each.name: each.opts[0] if isinstance(each, TyperOption) else each.metavar
            for each in context.command.params
        }
        faults = (line.partition(": ") for line in problems(error))
        said = "; ".join(
            f"{typed.get(field.partition('.')[0], field)}{colon}{why}"
            for field, colon, why in faults
        )
        raise CouncilError(f"{said}. See `{context.command_path} --help`.") from None


def usage_error(error: typer.TyperException, group: TyperGroup, words: list[str]) -> CouncilError:
    message = " ".join(error.format_message().replace("Value error, ", "").split())
    message += "" if message.endswith((".", "?")) else "."
    name = next((word for word in words if word in group.commands), None)
    takes_text = name and any(each.nargs == -1 for each in group.commands[name].params)
    if takes_text and message.startswith("No such option") and "Possible" not in message:
        message += " If it is part of your text, put -- before the text."
    return CouncilError(f"{message} See `council {f'{name} ' if name else ''}--help`.")


def require_values(group: TyperGroup, arguments: list[str]) -> None:
    """Otherwise `--model --json` would name a model, and `--cwd "$UNSET"` the current folder."""
    flags = (flag for command in group.commands.values() for flag in command.params)
    valued = {
        name for f in flags if isinstance(f, TyperOption) and not f.is_flag for name in f.opts
    }
    words = list(takewhile(lambda word: word != "--", arguments))
    for word, following in zip_longest(words, words[1:], fillvalue=""):
        name, joined, value = word.partition("=")
        if name not in valued:
            continue
        if not (value if joined else following).strip():
            raise CouncilError(f"{name} needs a value.")
        if not joined and following.startswith("--"):
            raise CouncilError(f"{name} needs a value. If it starts with --, write {name}=VALUE.")
