"""The commands that show and set what a job would find here: workspace and sandbox."""

from typing import Annotated

import typer

from council_tui.cli import output, suggestions
from council_tui.cli.invocation import Invocation
from council_tui.core import Council, CouncilError, SandboxState, WorkspaceReport

commands = typer.Typer()


@commands.command()
def workspace(
    context: typer.Context,
    check: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Confirm this as the test command.")
    ] = None,
    no_check: Annotated[bool, typer.Option("--no-check", help="Have no test command.")] = False,
    run_check: Annotated[
        bool, typer.Option("--run-check", help="Run the check on the last commit.")
    ] = False,
    allow: Annotated[
        bool, typer.Option("--allow", help="Allow what the check last lacked in the sandbox.")
    ] = False,
    borrow: Annotated[
        list[str] | None,
        typer.Option(
            "--borrow",
            metavar="PATH",
            help="Switch an item back on. It repeats.",
            autocompletion=suggestions.borrowed(on=False),
        ),
    ] = None,
    no_borrow: Annotated[
        list[str] | None,
        typer.Option(
            "--no-borrow",
            metavar="PATH",
            help="Keep an item out of worktrees. It repeats.",
            autocompletion=suggestions.borrowed(on=True),
        ),
    ] = None,
) -> None:
    """Show the check, what is borrowed, the instructions and the sandbox.

    It calls no model. With --run-check, the exit code is 1 unless the check passes.
    """
    invocation: Invocation = context.obj
    if no_check and (check or run_check):
        raise CouncilError("--no-check goes with neither --check nor --run-check. Choose one.")
    if both := set(borrow or ()) & set(no_borrow or ()):
        raise CouncilError(f"{min(both)} is to be both on and off. Choose one.")
    choices = dict.fromkeys(borrow or (), True) | dict.fromkeys(no_borrow or (), False)

    async def work(council: Council) -> WorkspaceReport:
        overview = council.overview
        if choices:
            await overview.set_borrowing(choices)
        if check or no_check:
            await overview.confirm_check(check or "")
        if allow and not (wants := (await overview.base_check()).wants):
            raise CouncilError("The check has lacked nothing. Try it with --run-check.")
        if allow:
            await overview.allow(wants)
        if not run_check:
            return await overview.report()
        if invocation.for_people and (await overview.base_check()).is_agreed:
            output.say("▶ Running the check on the base", aside=True)
        checked = await overview.run_check()
        return (await overview.report()).model_copy(update={"check": checked})

    report = invocation.call(work)
    output.reply(invocation, report, lambda: _show(report))
    if run_check and not (report.check.result and report.check.result.status == "passed"):
        raise typer.Exit(1)


@commands.command()
def sandbox(
    context: typer.Context,
    agree: Annotated[
        bool, typer.Option("--agree", help="Let commands run with what it leaves open.")
    ] = False,
) -> None:
    """Show what confines experts' commands here, and what that leaves open."""
    invocation: Invocation = context.obj

    async def work(council: Council) -> SandboxState:
        if agree:
            await council.overview.agree_to_sandbox()
        return await council.sandbox()

    def show() -> None:
        from council_tui.render.workspace import sandbox_block

        output.show([sandbox_block(state)])

    state = invocation.call(work)
    output.reply(invocation, state, show)


def _show(report: WorkspaceReport) -> None:
    from council_tui.render import workspace as parts
    from council_tui.render.blocks import Block, Entry, Paragraph

    def heading(title: str, aside: str = "") -> Block:
        return Entry([(title, "strong"), (aside and f" · {aside}", "muted")])

    check = report.check
    has_passed = check.result is not None and check.result.status == "passed"
    output.show(
        [
            heading("Check", parts.SOURCES[check.source]),
            *parts.check_blocks(
                check,
                to_set="--check COMMAND sets one.",
                to_confirm="--check COMMAND confirms it, or another, and --run-check runs it.",
                to_run="--run-check runs it.",
                to_allow="--allow lets all commands have",
            ),
            *([] if has_passed else parts.output_blocks(check)),
            Paragraph(),
            heading("Borrowed"),
            *parts.borrowed_blocks(report.borrowed, whole=True),
            Paragraph(),
            heading("Instructions"),
            *parts.instruction_blocks(report.instructions),
            Paragraph(),
            heading("Sandbox"),
            parts.sandbox_block(report.sandbox),
            *(Paragraph(each, "warning", "!") for each in report.warnings),
        ]
    )
