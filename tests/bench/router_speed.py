"""One routing decision with no classifier call, on a short and a long conversation in turn.

python -m tests.bench.router_speed
"""

import time
from statistics import median, quantiles

from council_tui.core.router.conversation_log import Branch
from council_tui.core.router.rules import decide
from council_tui.core.router.settings import RouterSettings
from council_tui.core.router.state import Lineup, Reading, Situation

SIZES, TIMES = (10, 1000), 20_000
SETTINGS = RouterSettings()
LINEUP = Lineup.of(SETTINGS, [])


def situation(entries, reason, *, has_write):
    """Armed for a guarded hand-off, after a user entry in every ten."""
    branch = Branch()
    for number in range(entries - 2):
        if number % 10 == 0:
            branch.add_user(str(number), "Fix the rounding in totals. " * 40)
        elif number % 2:
            branch.add_reply(str(number), "I will look at the cart. " * 8, None)
        else:
            branch.add_success(str(number), "read")
    shared = SETTINGS, LINEUP, set(LINEUP.keys), branch
    state = decide(Situation(*shared, None, "user"), Reading("classified", 0.1)).state
    branch.add_reply("reply", "Editing.", LINEUP.standard)
    branch.add_success("call", "edit" if has_write else "read")
    return Situation(*shared, state, reason, 9000, LINEUP.standard)


def main():
    cases = {
        "keep-state": ("continuation", False),
        "initial-write": ("continuation", True),
        "retry-sticky": ("retry", False),
    }
    print(f"{'Median, and p99, in µs':<24}" + "".join(f"{size:>10} entries" for size in SIZES))
    for name, (reason, has_write) in cases.items():
        sides = [(situation(size, reason, has_write=has_write), []) for size in SIZES]
        for _ in range(TIMES):
            for now, times in sides:
                began = time.perf_counter()
                decision = decide(now)
                times.append((time.perf_counter() - began) * 1e6)
                assert decision.reason == name
        cells = (f"{median(t):>10.1f} ({quantiles(t, n=100)[-1]:>5.1f})" for _, t in sides)
        print(f"{name:<24}" + "".join(cells))


if __name__ == "__main__":
    main()
