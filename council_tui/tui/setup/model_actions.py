"""Looking at one model, and calibrating it or lifting its marker."""

from council_tui.core import Grade, RosterEntry
from council_tui.render.routing import grade_line, measured, model_details, quote_blocks
from council_tui.tui.dialogs.choice import Choice, option
from council_tui.tui.state.context import Context


async def open_model(context: Context, entry: RosterEntry) -> None:
    key, council = entry.model.key, context.council
    options = [option("reset", "Try it again now")] if entry.marker else []
    if not (entry.problem or key in context.calibrating):
        options.append(option("calibrate", "Calibrate it…"))
    if entry.calibration:
        options.append(option("forget", "Forget its calibration"))
    dialog = Choice(key, model_details(entry), options)
    dialog.add_class("-tall")
    chosen = await context.app.push_screen_wait(dialog)
    if chosen == "reset":
        await council.routing.reset(key)
    elif chosen == "forget":
        await council.calibration.forget(key)
    elif chosen == "calibrate":
        await _calibrate(context, key)


async def _calibrate(context: Context, key: str) -> None:
    calibration = context.council.calibration
    quote = await calibration.quote(key)
    options = [option("yes", "Start"), option("", "Not now")]
    if not await context.app.push_screen_wait(Choice("Calibrate?", quote_blocks(quote), options)):
        return
    grades: list[Grade] = []

    def note(grade: Grade) -> None:
        grades.append(grade)
        context.calibrating[key] = f"calibrating {len(grades)}/{len(quote.trials)}"

    context.calibrating[key] = "calibrating"
    try:
        result = await calibration.run(key, note)
    finally:
        del context.calibrating[key]
    lines = [*map(grade_line, grades), f"Out of 10: {measured(result.ratings)}."]
    context.app.notify("\n".join(lines), title="Calibrated")
