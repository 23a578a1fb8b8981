"""Amounts are whole cents everywhere."""

SYMBOL = "$"


def parse(text):
    """'10.01' -> 1001"""
    dollars, _, cents = text.removeprefix(SYMBOL).partition(".")
    return int(dollars) * 100 + int(cents.ljust(2, "0"))


def show(cents):
    """1001 -> '$10.01'"""
    return f"{SYMBOL}{cents // 100}.{cents % 100:02}"


def percent_of(cents, percent):
    # 金额一律以分为单位
    return int(cents * percent / 100)
