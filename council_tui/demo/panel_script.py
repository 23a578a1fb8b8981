"""What the demo's models say when they sit on the panel."""

import re

from council_tui.demo.stand_in.turns import Request, Turn

_VOTES = {
    "swift": ("Half up", "It is what a customer gets with a calculator."),
    "steady": ("Half up", "Receipts round this way, so support will get no questions."),
    "sage": ("Half to even", "Always rounding up overcharges a little across many orders."),
}
_REVIEWS = {
    "swift": "**Merge.** `percent_of` now rounds instead of truncating, and the tie has a test.",
    "steady": "**Merge.** `Decimal` keeps floats out of it.\n\nOne gap: no test has a refund, "
    "where a negative amount rounds away from zero.",
    "sage": "**Do not merge** yet. The code is right, but totals that are already stored were "
    "truncated, and will no longer match when they are worked out again.",
}
_REVISIONS = {
    "swift": "**Merge.** I had missed stored totals, but this diff stores none.",
    "steady": "**Merge**, and add a test for a negative amount afterwards.",
    "sage": "**Merge.** I withdraw my objection: nothing in this project stores a total.",
}
_OBJECTION = "Every answer assumes that rounding once is enough. Two coupons would round twice."
_VERDICT = "**Agreed:** the rounding is right.\n**Dissent:** {}\n**Changed their mind:** {}"


def sit(request: Request) -> Turn:
    said, model = request.said[-1], request.model
    label, reason = _VOTES[model]
    if "VOTE:" in said and (option := re.search(rf"^(\d)\. {label}", said, re.MULTILINE)):
        return Turn(f"VOTE: {option[1]}\nWHY: {reason}")
    if "Review this change: Fix discounted totals" not in said:
        return Turn(
            f"I am {model}, a scripted model, so I cannot answer that. "
            "In the demo, press p on the rounding question, or while you review its change."
        )
    if "Sum this up" in said:
        doubter = "[C], about stored totals."
        has_revised = "FIRST ANSWER" in said
        return Turn(_VERDICT.format(*("nobody.", doubter)[:: 1 if has_revised else -1]))
    if "honest objection" in said:
        return Turn(_OBJECTION)
    return Turn((_REVISIONS if "YOUR TASK" in said else _REVIEWS)[model])
