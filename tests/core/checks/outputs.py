"""The recorded output of real test runners, and the ways in which it reaches a check."""

import tomllib
from pathlib import Path

RUNS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def prefixed(prefix):
    return lambda text: "".join(f"{prefix}{line}\n" for line in text.split("\n"))


FORMS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "pnpm": prefixed("packages/cart test: "),
    "turbo": prefixed("\x1b[35m@shop/cart:test: \x1b[0m"),
    "lerna": prefixed("@shop/cart: "),
}
