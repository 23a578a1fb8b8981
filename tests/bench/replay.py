"""Replays published results and costs, task by task, through the default staffing.

    python -m tests.bench.replay PATH/leaderboards.json [--plot FILE.svg]

The file is `data/leaderboards.json` of SWE-bench/swe-bench.github.io. docs/reference/value.md
has the method.
"""

import argparse
import json
import math
import random
import statistics
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, permutations
from pathlib import Path

from council_tui.core import JobRequest
from council_tui.core.domain.config import Config
from council_tui.core.domain.models import Model
from council_tui.core.domain.telemetry import TelemetryRow
from council_tui.core.domain.token_cost import ApiCost, Usage
from council_tui.core.limits.conditions import Conditions
from council_tui.core.staffing.appraisal import share_of
from council_tui.core.staffing.candidates import RatingCache
from council_tui.core.staffing.choose_models import plan_team
from council_tui.core.staffing.estimates.attempt_size import USUAL
from council_tui.core.staffing.estimates.ladders import REPAIR, WITH_TESTER, WITHOUT_TESTER, Gate
from council_tui.core.staffing.learning_from_results import HistoryIndex
from council_tui.core.staffing.scoring import Criteria, rank
from council_tui.core.staffing.value_writers import RULINGS, Proving

WORKSPACE, BLUE = "board", "#0b62d6"
# The board has no repairs to replay.
REQUEST = JobRequest(task="Fix the bug in the report", cost_policy="value", repairs=0)
PROVING = Proving(None, has_tester=True, has_check=True)
RATES = ApiCost(input_per_million=1, output_per_million=5, cache_read_per_million=0.1)


@dataclass(frozen=True)
class Entry:
    id: str
    # By task: whether it was solved, and at what cost.
    results: dict

    @property
    def key(self):
        return f"board/{self.id}"

    def rate(self, tasks):
        return statistics.fmean(self.results[task][0] for task in tasks)

    def cost(self, tasks):
        return statistics.fmean(self.results[task][1] for task in tasks)


@dataclass(frozen=True)
class Terms:
    """How the world behaves. The estimator is not told."""

    gate: Gate = WITH_TESTER
    # Paid for after each refusal, and never of any use.
    futile_repairs: int = 0
    learns: bool = True


@dataclass(frozen=True)
class Score:
    """Of the second half. `points` and `share` are against the roster's best model."""

    models: tuple
    rate: float
    cost: float
    points: float
    share: float


def read_board(path):
    """Without the entries whose per-task results are missing, or do not add up to their score."""
    boards = json.loads(Path(path).read_text("utf-8"))["leaderboards"]
    entries = {}
    for row in next(each for each in boards if each["name"] == "bash-only")["results"]:
        details = row.get("per_instance_details") or {}
        results = {
            task: (bool(each["resolved"]), each.get("cost") or 0) for task, each in details.items()
        }
        name = next(tag for tag in row["tags"] if tag.startswith("Model: ")).removeprefix("Model: ")
        entry = Entry(name.rpartition("/")[2], results)
        if results and abs(100 * entry.rate(results) - row["resolved"]) < 1 and entry.cost(results):
            entries.setdefault(entry.key, entry)
    tasks = sorted(set.intersection(*(set(each.results) for each in entries.values())))
    return list(entries.values()), tasks


def listed(entry, first_half, chance):
    """A price list tells a task's cost only roughly, so this one is out by a seeded factor."""
    factor = entry.cost(first_half) * chance.lognormvariate(0, 0.5) / USUAL.at(RATES).usd
    rates = {name: rate * factor for name, rate in RATES.model_dump(exclude_none=True).items()}
    return Model(provider="board", id=entry.id, api_cost=ApiCost(**rates))


def row_of(model, cost, accepted, after):
    """All that Council would learn from: the gate's verdict, and the tokens."""
    times = cost / USUAL.at(model.api_cost).usd
    usage = Usage(
        input_tokens=round(USUAL.input * times),
        output_tokens=round(USUAL.output * times),
        cache_read_tokens=round(USUAL.cache_read * times),
    )
    return TelemetryRow(
        provider="board",
        model=model.id,
        role="implementation-worker",
        success=accepted,
        solved=accepted,
        after=after,
        workspace=WORKSPACE,
        approximate_usage=usage,
    )


def expected(rungs, tester, reviewer, task, terms):
    """The chance of a right result and the cost, averaged over the gate's errors."""
    reached, right = 1.0, 0.0
    cost = share_of("tester") * tester.results[task][1]
    for rung in rungs:
        solved, spent = rung.results[task]
        accepted = 1 - terms.gate.refuses_right if solved else terms.gate.accepts_wrong
        cost += reached * spent * (1 + (1 - accepted) * terms.futile_repairs * REPAIR)
        cost += reached * RULINGS * share_of("reviewer") * reviewer.results[task][1]
        # A ladder that accepts nothing ends with its last change.
        right += reached * solved * (1 if rung is rungs[-1] else accepted)
        reached *= 1 - accepted
    return right, cost


def replay(tasks, terms, roster, seed):
    chance, entries = random.Random(seed), {each.key: each for each in roster}
    tasks = chance.sample(tasks, len(tasks))
    first_half, second_half = tasks[: len(tasks) // 2], tasks[len(tasks) // 2 :]
    models = {each.key: listed(each, first_half, chance) for each in roster}
    conditions, described = Conditions(Config()), list(models.values())
    ratings, index, scored = RatingCache(WORKSPACE), HistoryIndex(), []

    def criteria(role):
        return Criteria(role, conditions.config.routing, "value")

    for number, task in enumerate(tasks):
        candidates = ratings.candidates(described, conditions, index.histories())
        plan = plan_team(REQUEST, candidates, criteria, proving=PROVING, is_a_job=True)
        rungs = [entries[seat.model] for seat in plan.experts]
        if number >= len(first_half):
            reviewer = entries[rank(candidates, criteria("reviewer")).eligible[0].candidate.key]
            scored.append(expected(rungs, entries[plan.tester.model], reviewer, task, terms))
        for place, rung in enumerate(rungs if terms.learns else ()):
            solved, spent = rung.results[task]
            gate = terms.gate
            accepted = chance.random() < (1 - gate.refuses_right if solved else gate.accepts_wrong)
            index.add(row_of(models[rung.key], spent, accepted, [r.key for r in rungs[:place]]))
            if accepted:
                break
    best = max(roster, key=lambda each: (each.rate(tasks), -each.cost(tasks)))
    rate, cost = map(statistics.fmean, zip(*scored, strict=True))
    points = 100 * (rate - best.rate(second_half))
    share = cost / best.cost(second_half)
    return Score(tuple(each.id for each in roster), rate, cost, points, share)


def with_hindsight(tasks, roster):
    """The least share that any fixed plan needs to come within a point, knowing every result."""
    best = max(roster, key=lambda each: each.rate(tasks))
    cheapest, least = min(roster, key=lambda each: each.cost(tasks)), best.cost(tasks)
    for rungs in chain.from_iterable(permutations(roster, size) for size in (1, 2, 3)):
        outcomes = (expected(rungs, cheapest, cheapest, task, Terms()) for task in tasks)
        rate, cost = map(statistics.fmean, zip(*outcomes, strict=True))
        least = min(least, cost) if rate >= best.rate(tasks) - 0.01 else least
    return least / best.cost(tasks)


def plot(entries, tasks, whole):
    """An SVG of solve rate against cost: each model, and Council with all of them."""
    mean, best = mean_of(whole), max(entries, key=lambda each: each.rate(tasks))

    def place(cost, rate):
        return 70 + 610 * math.log(cost / 0.02) / math.log(1.5 / 0.02), 370 - 400 * rate

    def text(x, y, words, anchor="middle", fill="#444"):
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{words}</text>'

    def dot(cost, rate, radius, fill):
        x, y = place(cost, rate)
        return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{radius}" fill="{fill}"/>'

    parts = ['<rect width="720" height="425" fill="white"/>']
    for rate in (0, 0.2, 0.4, 0.6, 0.8):
        y = place(1, rate)[1]
        parts.append(f'<path d="M70 {y:.0f}H690" stroke="#ddd"/>')
        parts.append(text(62, y + 4, f"{rate:.0%}", "end"))
    parts += [text(place(usd, 0)[0], 388, f"${usd:.2f}") for usd in (0.03, 0.1, 0.3, 1)]
    parts.append(text(380, 412, "Cost of a task, on a logarithmic scale"))
    title = "Tasks solved in a replay of SWE-bench Verified. Each grey dot is one model."
    parts.append(text(36, 24, title, "start"))
    parts += [dot(each.cost(tasks), each.rate(tasks), 4, "#888") for each in entries]
    # The dots are of all the tasks, so Council's is placed by how it stood to the best model.
    own = mean.share * best.cost(tasks), best.rate(tasks) + mean.points / 100
    x, y = place(best.cost(tasks), best.rate(tasks))
    parts += [text(x + 10, y + 4, "The best model", "start"), dot(*own, 7, BLUE)]
    x, y = place(*own)
    parts.append(text(x - 12, y + 4, "Council, choosing among them", "end", BLUE))
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 425" width="720" '
    return "\n".join([f'{head}font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])


def rosters_of(entries, count, first_seed=0):
    chances = (random.Random(seed) for seed in range(first_seed, first_seed + count))
    return [chance.sample(entries, chance.randint(3, 5)) for chance in chances]


def mean_of(scores):
    figures = ("rate", "cost", "points", "share")
    means = {name: statistics.fmean(getattr(each, name) for each in scores) for name in figures}
    return replace(scores[0], **means)


def measure(entries, tasks, terms, options):
    """The whole board in several orders, and each roster in one."""
    rosters = rosters_of(entries, options.rosters, options.seed)
    with ProcessPoolExecutor() as pool:
        play, seeds = partial(replay, tasks, terms), range(options.seed, options.seed + 10_000)
        whole = list(pool.map(play, [entries] * options.orders, seeds))
        return whole, list(pool.map(play, rosters, seeds))


def report(title, whole, rosters):
    mean, middle = mean_of(whole), statistics.median
    points, shares = [each.points for each in whole], [each.share for each in whole]
    print(f"\n{title}")
    print(
        f"  whole board: solves {mean.rate:.1%} at ${mean.cost:.3f}, {mean.points:+.1f} points at "
        f"{mean.share:.2f}x (orders: {min(points):+.1f} to {max(points):+.1f}, "
        f"{min(shares):.2f}x to {max(shares):.2f}x)"
    )
    points, shares = [each.points for each in rosters], [each.share for each in rosters]
    met = sum(each.points >= -1 and each.share <= 0.5 for each in rosters)
    print(f"  median roster: {middle(points):+.1f} points, {middle(shares):.2f}x")
    behind = sum(each.points < -1 for each in rosters)
    print(f"  of {len(rosters)} rosters, {met} meet both targets and {behind} lose over a point")
    for name, worst in (
        ("results", min(rosters, key=lambda each: each.points)),
        ("cost", max(rosters, key=lambda each: each.share)),
    ):
        said = f"{worst.points:+.1f} points at {worst.share:.2f}x"
        print(f"  worst for {name}: {said} ({', '.join(worst.models)})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("board")
    parser.add_argument("--rosters", type=int, default=100)
    parser.add_argument("--orders", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="The first of the seeds.")
    parser.add_argument("--variants", action="store_true", help="Also replay on worse terms.")
    parser.add_argument("--plot", help="Write a chart of the whole board to this SVG file.")
    options = parser.parse_args()
    entries, tasks = read_board(options.board)
    print(f"{len(entries)} models, {len(tasks)} tasks")
    whole, rosters = measure(entries, tasks, Terms(), options)
    report("The gate as measured", whole, rosters)
    drawn = rosters_of(entries, options.rosters, options.seed)
    bounds, middle = [with_hindsight(tasks, each) for each in drawn], statistics.median
    able = [score for score, bound in zip(rosters, bounds, strict=True) if bound <= 0.5]
    print(f"  with hindsight: median {middle(bounds):.2f}x, and {len(able)} reach 0.5x")
    if able:
        points, share = middle(each.points for each in able), middle(each.share for each in able)
        print(f"  median of those {len(able)}: {points:+.1f} points, {share:.2f}x")
    if options.plot:
        Path(options.plot).write_text(plot(entries, tasks, whole))
    variants = {
        "Two futile repairs after each refusal": Terms(futile_repairs=2),
        "A gate that accepts a quarter of wrong changes": Terms(Gate(0.25, 0.1)),
        "A gate no better than with no tester": Terms(WITHOUT_TESTER),
        "Nothing is learned": Terms(learns=False),
    }
    for title, terms in variants.items() if options.variants else ():
        report(title, *measure(entries, tasks, terms, options))


if __name__ == "__main__":
    main()
