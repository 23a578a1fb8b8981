"""One routing decision with no classifier call, on a short and a long conversation in turn.

python -m tests.bench.router_speed
"""

import time
from statistics import median, quantiles

from council_tui.core.router.choose_model import decide
from council_tui.core.router.conversation_log import ConversationLog
from council_tui.core.router.settings import RouterSettings
from council_tui.core.router.state import Classification, RouteInput, RouterTargets

SIZES, TIMES = (10, 1000), 20_000
SETTINGS = RouterSettings()
LINEUP = RouterTargets.of(SETTINGS, [])


def situation(entries, reason, *, has_write):
    """Armed for a guarded hand-off, after a user entry in every ten."""
    log = ConversationLog()
    for number in range(entries - 2):
        if number % 10 == 0:
            log.add_user(str(number), "Fix the rounding in totals. " * 40)
        elif number % 2:
            log.add_reply(str(number), "I will look at the cart. " * 8, None)
        else:
            log.add_success(str(number), "read")
    shared = SETTINGS, LINEUP, set(LINEUP.keys), log
    state = decide(RouteInput(*shared, None, "user"), Classification("classified", 0.1)).state
    log.add_reply("reply", "Editing.", LINEUP.standard)
    log.add_success("call", "edit" if has_write else "read")
    return RouteInput(*shared, state, reason, 9000, LINEUP.standard)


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
