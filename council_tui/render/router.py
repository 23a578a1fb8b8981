"""The router's settings, its classifier's usage, and what a routed execution cost."""

from council_tui.core import ClassifierUsage, Result, RouterStatus
from council_tui.core.domain.text import money, plural
from council_tui.render.blocks import Block, Entry, Paragraph


def router_blocks(status: RouterStatus) -> list[Block]:
    settings = status.settings
    state = "is on the roster" if status.on_roster else "is not set up. J in the app does that"
    blocks: list[Block] = [Paragraph(f"{status.model} {state}.", "strong")]
    for each in [*status.slots, *filter(None, [status.classifier])]:
        api = f"  {status.classifier_api or ''}" if each is status.classifier else ""
        left = f"{'✗' if each.problem else '●'} "
        blocks.append(
            Entry(
                [
                    (left, "bad" if each.problem else "good"),
                    (f"{each.slot:<16}{each.model}", "plain"),
                    (api, "muted"),
                ],
                note=each.problem or "",
            )
        )
    facts = [f"Strategy: {settings.strategy}. A task is complex from p {settings.threshold:g}."]
    if settings.strategy == "adaptive" and settings.adaptive.handoff_policy == "guarded":
        facts.append(
            f"It hands off at the first write, up to p {settings.adaptive.handoff_threshold:g}."
        )
        if status.classifier is None or status.classifier.problem:
            facts.append("With no classifier, that never happens.")
    else:
        facts.append("It hands off at the first write.")
    read = f"Read from: {', '.join(status.files)}" if status.files else "No file was read."
    warnings = [Paragraph(each, "plain", "!", "warning") for each in status.warnings]
    return [*blocks, Paragraph(" ".join(facts)), Paragraph(read, "muted"), *warnings]


def classifier_usage_blocks(usage: ClassifierUsage) -> list[Block]:
    unknown = f", and {plural(usage.unknown_cost_calls, 'call')} of unknown cost"
    cost = money(usage.known_cost) + unknown * bool(usage.unknown_cost_calls)
    said = (
        f"{plural(usage.calls, 'classifier call')}, {usage.tokens.total_tokens:,} tokens, {cost}."
    )
    pending = [Paragraph(f"{usage.pending_calls} had not ended.", "muted")] * bool(
        usage.pending_calls
    )
    return [
        Paragraph(said),
        *(Paragraph(f"{api}: {n}", "muted") for api, n in usage.apis.items()),
        *pending,
    ]


def cost_blocks(result: Result) -> list[Block]:
    """Empty unless the router chose its models."""
    metadata, blocks = result.execution_metadata, list[Block]()
    for each in metadata.cost_by_model or ():
        cost = (
            "$?"
            if each.cost_usd is None
            else money(each.cost_usd)
            if each.cost_usd
            else "no charge"
        )
        blocks.append(
            Paragraph(f"{each.model}: {cost}, {each.usage.tokens:,} tokens", "muted", "$")
        )
    if estimate := metadata.estimate_at_planner:
        said = f"Estimate: {money(estimate.cost_usd)} for the same tokens, all on {estimate.model}"
        blocks.append(Paragraph(said, "muted", "≈"))
    return blocks
