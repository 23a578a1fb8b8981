"""The `calibrate` command."""

from typing import Annotated, Literal

import typer

from council_tui.cli import output, suggestions
from council_tui.cli.invocation import Invocation
from council_tui.cli.run import Budget, Check
from council_tui.cli.usage_errors import request_from
from council_tui.core import CouncilError, Grade, HistoryProgress, HistoryRequest
from council_tui.core.domain.record import Record
from council_tui.core.domain.text import money
from council_tui.render import past_fixes
from council_tui.render.routing import grade_line, measured, quote_blocks

commands = typer.Typer()


class ForgottenReply(Record):
    model: str
    status: Literal["forgotten"] = "forgotten"


@commands.command()
def calibrate(
    context: typer.Context,
    models: Annotated[
        list[str] | None, typer.Argument(metavar="KEY", autocompletion=suggestions.real_models)
    ] = None,
    commits: Annotated[
        int | None,
        typer.Option("--history", metavar="N", help="Use N of this repository's past fixes."),
    ] = None,
    check: Check = None,
    budget_usd: Budget = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Start without asking.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Drop its measurements.")] = False,
) -> None:
    """Measure a model on a few small tasks, or several on this repository's past fixes.

    KEY is a provider/model. With --history, name any number, or none for all of them. The expected
    cost is shown first.
    """
    invocation: Invocation = context.obj
    if commits is not None and not forget:
        _on_past_fixes(invocation, request_from(context, HistoryRequest, models=models or []), yes)
    elif len(models or ()) != 1 or check or budget_usd or commits is not None:
        raise CouncilError(
            "Give one KEY, with or without --forget, or else --history N with any --check and "
            "--budget. See `council calibrate --help`."
        )
    elif models and forget:
        invocation.call(lambda council: council.calibration.forget(models[0]))
        output.reply(invocation, ForgottenReply(model=models[0]), lambda: output.say("Forgotten."))
    elif models:
        _on_small_tasks(invocation, models[0], yes)


def _on_small_tasks(invocation: Invocation, model: str, yes: bool) -> None:
    quote = invocation.call(lambda council: council.calibration.quote(model))
    _ask([block.searchable for block in quote_blocks(quote)], yes)

    def announce(grade: Grade) -> None:
        output.say(grade_line(grade), aside=True)

    result = invocation.call(lambda council: council.calibration.run(model, announce))
    spent = f" It cost {money(result.cost_usd)}." if result.cost_usd else ""
    said = f"Saved, out of 10: {measured(result.ratings)}.{spent}"
    output.reply(invocation, result, lambda: output.say(said))


def _on_past_fixes(invocation: Invocation, request: HistoryRequest, yes: bool) -> None:
    quote = invocation.call(lambda council: council.calibration.history.quote(request))
    if quote.attempts:
        _ask(past_fixes.quote_lines(quote), yes)

    def announce(progress: HistoryProgress) -> None:
        output.say(past_fixes.progress_line(progress), aside=True)

    report = invocation.call(lambda council: council.calibration.history.run(request, announce))

    def show() -> None:
        output.show(past_fixes.report_blocks(report))
        if report.cost_usd:
            output.say(f"This run cost {money(report.cost_usd)}.")

    output.reply(invocation, report, show)


def _ask(quote: list[str], yes: bool) -> None:
    for line in quote:
        output.say(line, aside=True)
    if not (yes or output.agrees("Start?")):
        raise CouncilError("Nothing was run. Add --yes to start without being asked.")
