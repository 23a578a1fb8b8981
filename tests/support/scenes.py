"""A workspace in the same state every time, at a fixed moment, for snapshots."""

from datetime import UTC, datetime, timedelta

from council_tui.core import (
    Debate,
    DecisionRequest,
    Evidence,
    Interaction,
    Job,
    Round,
    Standing,
    Statement,
    ToolRequest,
    Usage,
)
from council_tui.core.domain import events
from council_tui.core.domain.jobs import Seat
from council_tui.core.domain.proof import ComparedTest, Comparison
from council_tui.core.domain.telemetry import TelemetryRow
from council_tui.core.limits.token_ledger import day_key
from council_tui.core.limits.usage_report import SpendRow
from tests.support.settings import save

NOW = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
TASK = "Fix rounding in totals"
CHECK = "echo '12 passed'"
DECISION = DecisionRequest(
    question="Which lock should own the retry?",
    context="两个线程都会重试支付。Only one of them may charge the card.",
    options=[
        {"label": "The order's", "description": "Finer, but one more lock"},
        {"label": "全局锁"},
    ],
)
BUDGET = DecisionRequest(
    question="The next request might pass the budget. Raise it?",
    context="This task's budget is $0.50. $0.41 is spent, "
    "and the next request could cost up to $0.15.",
    options=[{"label": "Raise it to $1.00"}, {"label": "Stop here"}],
    least_budget_usd=0.56,
)
PLAN = DecisionRequest(
    question="Shall the writer follow this plan?",
    context="Let the order own the retry.\n\n"
    + "\n".join(f"- Step {n}: move one caller to the order's lock." for n in range(1, 16)),
    options=[{"label": "Approve"}, {"label": "Cancel"}],
    is_plan=True,
)
PROVEN = Comparison(
    proof="proven",
    tests=[
        ComparedTest(
            name=f"test_cart.py::test_{name}", difference="new", output="assert 900 == 901"
        )
        for name in ("rounds_up", "half_a_cent")
    ],
    counts={"new": 2},
    still_passing=10,
)
BROKEN = Comparison(
    proof="broken",
    tests=[ComparedTest(name="test_cart.py::test_total", difference="broken")],
    counts={"broken": 1},
    still_passing=9,
)
TOOL = ToolRequest(tool="git_history", reason="To see when the retry was added.")
_CART = """\
# 金额一律以分为单位
def percent_of(cents, percent):
    return int(cents * percent / 100)


def subtotal(items):
    return sum(item.cents for item in items)


def count(items):
    return len(items)


def total(items, coupon=0):
    return percent_of(subtotal(items), 100 - coupon)
"""


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


def finished_change(staging):
    """A fix with a rename, a binary and two hunks, checked and waiting for review."""
    staging.repo.commit("Add the cart", {"cart.py": _CART})
    run = staging.run("exec_fix", "debugger", "claude/large", TASK, started_at=ago(3600))
    fixed = (
        _CART.replace("int(", "round(").replace("单位", "单位，四舍五入").replace("=0", ": int = 0")
    )
    files = {"cart.py": fixed, "logo.png": b"\x00\x01", "README.md": None, "说明.md": "# Calc\n"}
    staging.change(run, files)
    run.check, run.change.checked_snapshot = CHECK, run.change.snapshot
    run.change.check = Evidence(command=CHECK, status="passed", output_tail="12 passed")
    run.change.comparison = PROVEN
    staging.record(run, *_fixing())
    staging.end(run, "percent_of now rounds.", risks=["Stored totals were computed the old way."])


def repaired_change(staging):
    """A job whose check failed, was repaired, and was then approved."""
    staging.repo.commit("Add the cart", {"cart.py": _CART})
    seats = []
    for id, name, status in (("exec_1", "rond", "failed"), ("exec_2", "round", "passed")):
        run = staging.run(
            id, "debugger", "claude/large", TASK, started_at=ago(900 - 99 * len(seats))
        )
        run.job_id, run.check = "job_fix", CHECK
        staging.change(run, {"cart.py": _CART.replace("int(", f"{name}(")})
        output = "12 passed" if seats else "NameError: name 'rond' is not defined"
        run.change.check = Evidence(command=CHECK, status=status, output_tail=output)
        run.change.checked_snapshot = run.change.snapshot
        run.change.comparison = PROVEN if seats else BROKEN
        if seats:
            run.follows, run.repair = "exec_1", 1
        else:
            run.followed_by = "exec_2"
            run.note_messages(["Keep the comment in Chinese"])
        staging.record(run, *_fixing())
        staging.end(run, "percent_of now rounds.", "success" if seats else "partial")
        seats.append(Seat(role="debugger", model=run.model, execution_id=id))
    judge = staging.run("exec_3", "verifier", task=TASK, started_at=ago(600), judged="exec_2")
    judge.job_id = "job_fix"
    staging.end(judge, "Totals round now.", verdict="approve")
    seats.append(Seat(role="verifier", model=judge.model, execution_id=judge.id))
    job = Job(id="job_fix", host="app", task=TASK, seats=seats, change="exec_2", status="success")
    job.started_at, job.finished_at = ago(900), ago(550)
    staging.store.jobs.claim(job).release()


def finished_race(staging):
    """Three attempts: one is right, one edits the test, and one fails the check."""
    staging.repo.commit("Add the cart", {"cart.py": _CART, "test_cart.py": "assert total == 901\n"})
    attempts = {
        "claude/large": ({"cart.py": _CART.replace("int(", "round(")}, "passed", "approve"),
        "open/small": ({"test_cart.py": "assert total == 900\n"}, "passed", "reject"),
        "open/tiny": ({"cart.py": _CART.replace("/ 100", "/ 99")}, "failed", None),
    }
    team = []
    for n, (model, (files, status, verdict)) in enumerate(attempts.items()):
        run = staging.run(
            f"exec_w{n}", "debugger", model, TASK, job_id="job_r", started_at=ago(900)
        )
        staging.change(run, files)
        run.change.checked_snapshot, run.change.baseline = (
            run.change.snapshot,
            Evidence(status="failed"),
        )
        run.change.check = Evidence(command="pytest", status=status, output_tail=f"1 {status}")
        run.change.new_tests = run.change.check if "test_cart.py" in files else None
        staging.end(run, "The total is now right.", "success" if verdict else "partial")
        team.append(run)
        if verdict:
            fields = {"job_id": "job_r", "judged": run.id, "started_at": ago(800)}
            team.append(staging.run(f"exec_r{n}", "reviewer", task=TASK, **fields))
            said = "It rounds once." if verdict == "approve" else "It only changes the test."
            staging.end(team[-1], said, verdict=verdict)
    seats = [Seat(role=run.role, model=run.model, execution_id=run.id) for run in team]
    job = Job(id="job_r", task=TASK, host="app", seats=seats, contest="race", change="exec_w0")
    job.status, job.started_at, job.finished_at = "success", ago(900), ago(700)
    staging.store.jobs.claim(job).release()


def job_at_work(staging, request=None):
    """A job half way through, and an expert from another process, which may be asking."""
    scout = staging.run("exec_1", task="Add refunds", job_id="job_1", started_at=ago(200))
    said = (
        "## 折扣逻辑\n先看一下购物车：`total` 把计算交给了 **percent_of**，所以退款也应该走这里。"
    )
    staging.record(scout, events.AssistantText(text=said))
    staging.end(scout, "Refunds belong in cart.py.", findings=["cart.py:15 is the only caller"])
    worker = staging.run(
        "exec_2", "implementation-worker", task="Add refunds", job_id="job_1", started_at=ago(134)
    )
    staging.record(worker, *_fixing(), events.ToolStarted(tool="bash", args_summary="ruff check"))
    seats = [Seat(role=run.role, model=run.model, execution_id=run.id) for run in (scout, worker)]
    seats.append(Seat(role="reviewer", model="claude/large"))
    other = staging.run(
        "exec_3", "debugger", "claude/large", "Find the race", host="cli", started_at=ago(61)
    )
    staging.record(other, events.AssistantText(text="The race is in the retry path."))
    worker.standings = [
        Standing(
            model="open/small",
            score=7.4,
            reasons=["solves about 7 in 10 such tasks, for about $0.18"],
        ),
        Standing(model="open/tiny", score=6.1, reasons=["too weak to be worth an attempt"]),
        Standing(model="claude/large", reasons=["the route policy denies it"]),
    ]
    if request:
        other.pending_interaction = Interaction(
            request=request, opened_at=ago(20), expires_at=ago(-880), round=1
        )
    job = Job(id="job_1", task="Add refunds", host="app", seats=seats, started_at=ago(200))
    job.budget_usd = 2
    for work in (job, worker, other):
        staging.begin(work)


def spending(staging, until=NOW):
    """Three weeks of runs, each of one request."""
    models = [("open", "small", 1.25), ("claude", "large", 9), ("open", "small", 1.25)]
    roles = ["implementation-worker", "reviewer", "scout", "debugger"]
    for number in range(60):
        at = until - timedelta(days=number * number % 23)
        (provider, model, price), role = models[number % 3], roles[number % 4]
        usage = Usage(input_tokens=20_000 + number * 1000)
        names = {"execution_id": f"exec_old{number}", "role": role}
        request = SpendRow(kind="settled", model=f"{provider}/{model}", usage=usage, **names)
        request.usd = usage.tokens * price / 1e6
        staging.limits.spending.add(day_key(at), request)
        run = TelemetryRow(
            timestamp=at, provider=provider, model=model, success=number % 5 > 0, **names
        )
        run.merged = run.success and role in (roles[0], roles[3])
        staging.telemetry.add(run)


def _fixing():
    said = "The cut is here:\n```python\nreturn int(cents * percent / 100)\n```\n改成四舍五入。"
    return [
        events.ToolStarted(tool="read", args_summary="cart.py"),
        events.ToolOutput(tool="read", text=_CART, ok=True),
        events.AssistantText(text=said),
        events.ToolStarted(tool="edit", args_summary="cart.py"),
        events.ToolOutput(tool="edit", text="Edited.", ok=True, added=3, removed=3),
        events.ToolStarted(tool="bash", args_summary="pytest -q"),
        events.ToolOutput(tool="bash", text="12 passed in 0.4s", ok=True),
    ]


def finished_debate():
    """Two rounds and a verdict. One member failed in the second."""
    debate = Debate(id="debate_1", prompt="Which lock should own the retry?", started_at=ago(500))
    labels = ["small", "large", "本地模型"]
    letters = [debate.seat(label, "member", label).letter for label in labels]
    texts = ["**The order's.** A global lock would queue every payment.", "`with order.lock:`"]
    said = [Statement(letter=letter, cost_usd=0.004, tokens=900) for letter in letters]
    said[0].text, said[1].text, said[2].failure = *texts, "HTTP 503: overloaded (3 attempts)"
    debate.rounds = [Round(number=number, statements=said) for number in (1, 2)]
    debate.verdict = Statement(letter="A", text="Agreed: the order's lock.\nDissent: nobody.")
    debate.cost_usd = 0.024
    save("debates/debate_1.json", debate.to_json())
