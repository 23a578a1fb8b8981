"""What Tab offers for a value. Every command imports this, so each part loads when it is asked."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, get_args

import typer

from council_tui.core import Council, CouncilError

if TYPE_CHECKING:
    from council_tui.core import Run
    from council_tui.core.api.names import Names

# A value, and a few words about it.
Offer = tuple[str, str]
Completer = Callable[[typer.Context], list[Offer]]

# Zsh's script evaluates what it is offered, and titles and model names are outside text.
_PLAIN_WORD = re.compile(r"[\w./:@+,-]+")
_NOT_PROSE = re.compile(r"[^\w./,-]+")


def _completer(offers: Callable[[typer.Context], Iterable[Offer]]) -> Completer:
    def complete(context: typer.Context) -> list[Offer]:
        found: list[Offer] = []
        # A complaint would land in the middle of the line that is being typed.
        with suppress(CouncilError, OSError):
            for value, about in offers(context):
                if _PLAIN_WORD.fullmatch(value):
                    found.append((value, _NOT_PROSE.sub(" ", about)[:36].strip()))
        return found

    return complete


def one_of(*values: str) -> Completer:
    return _completer(lambda _: ((value, "") for value in values))


def ids(wanted: "Callable[[Run], object]" = bool, *, jobs: bool = False) -> Completer:
    """Of this workspace's latest executions, and with `jobs` of the jobs that they are in."""

    def offers(context: typer.Context) -> Iterator[Offer]:
        runs = list(filter(wanted, _names(context).runs()))
        yield from ((run.id, run.title) for run in runs)
        yield from {run.job_id: run.title for run in runs if jobs and run.job_id}.items()

    return _completer(offers)


def changes(*fates: str) -> Completer:
    """One that a crash left unsaved is as good as ready."""

    def has_one(run: "Run") -> bool:
        return (run.change.fate if run.change else run.awaits_review and "ready") in fates

    return ids(has_one, jobs=True)


def borrowed(*, on: bool) -> Completer:
    def offers(context: typer.Context) -> Iterator[Offer]:
        from council_tui.core.workspace.borrowing_rules import KIND_NAMES

        items = Council(context.obj.cwd, config=context.obj.config).overview.borrowed()
        return ((each.path, KIND_NAMES[each.kind]) for each in items if each.on == on)

    return _completer(offers)


@_completer
def debates(context: typer.Context) -> Iterator[Offer]:
    for debate in _names(context).debates():
        yield debate.id, debate.prompt[:200]


@_completer
def models(context: typer.Context) -> Iterator[Offer]:
    names = _names(context)
    yield from ((key, "") for key in names.models())
    if virtual := names.virtual_model():
        yield virtual, ""


@_completer
def real_models(context: typer.Context) -> Iterator[Offer]:
    return ((key, "") for key in _names(context).models())


@_completer
def scopes(context: typer.Context) -> Iterator[Offer]:
    names = _names(context)
    return ((name, "") for name in sorted({*names.providers(), *names.models()}))


def members(context: typer.Context, incomplete: str) -> list[Offer]:
    """The next of a list with commas."""
    chosen = incomplete.split(",")[:-1]

    def offers(_: typer.Context) -> Iterator[Offer]:
        left = (id for id in _names(context).members() if id not in chosen)
        return ((",".join([*chosen, id]), "") for id in left)

    return _completer(offers)(context)


@_completer
def compositions(context: typer.Context) -> Iterator[Offer]:
    return ((name, "") for name in ("auto", *_names(context).compositions()))


@_completer
def roles(_: typer.Context) -> Iterator[Offer]:
    from council_tui.core.domain.roles import ROLES

    return ((role, "") for role in ROLES)


@_completer
def cost_policies(_: typer.Context) -> Iterator[Offer]:
    from council_tui.core.domain.config import CostPolicy

    return ((name, "") for name in get_args(CostPolicy))


@_completer
def commands(context: typer.Context) -> Iterator[Offer]:
    return ((name, "") for name in getattr(context.find_root().command, "commands", ()))


def _names(context: typer.Context) -> "Names":
    return Council(context.obj.cwd).names
